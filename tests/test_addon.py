"""Tests that the project's add-ons add to the user's own settings instead of replacing them."""

import json

USER_ADDON = """
class Addon:
    def update_settings(self, settings):
        settings.set("USER_AGENT", "from-addon", "cmdline")
"""


def test_a_users_addons_setting_does_not_replace_the_projects_addon(site, user):
    site.pages["/"] = "Home"
    user.env["PYTHONPATH"] = str(user.write("addons/mine.py", USER_ADDON).parent)
    user.crawl(site.url(), "-s", f"ADDONS={json.dumps({'mine.Addon': 0})}")
    assert user.pages().keys() == {"/"}
    assert {seen.headers["User-Agent"] for seen in site.log} == {"from-addon"}
