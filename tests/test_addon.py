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


REPLACING_ADDON = """
class Pipeline:
    def process_item(self, page):
        page.title = "edited"
        return page

class Addon:
    def update_settings(self, settings):
        settings.set("ITEM_PIPELINES", {Pipeline: 100}, "addon")
        settings.set("SPIDER_MIDDLEWARES", {}, "addon")

class RedisAddon:
    def update_settings(self, settings):
        settings.set("SCHEDULER", "scrapy_redis.scheduler.Scheduler", "addon")
"""


def test_an_addon_that_sets_the_components_does_not_remove_the_projects(site, user):
    site.pages["/"] = "Home"
    user.env["PYTHONPATH"] = str(user.write("addons/mine.py", REPLACING_ADDON).parent)
    user.crawl(site.url(), "-s", f"ADDONS={json.dumps({'mine.Addon': 0})}")
    assert user.pages()["/"]["title"] == "edited"


def test_a_replaced_setting_is_refused_when_an_addon_sets_it(site, user):
    user.env["PYTHONPATH"] = str(user.write("addons/mine.py", REPLACING_ADDON).parent)
    assert "scrapy-redis" in user.crawl(site.url(), "-s", f"ADDONS={json.dumps({'mine.RedisAddon': 0})}", status=2)
