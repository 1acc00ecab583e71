"""Implements `sitecrawler infer URL`, which works out a config for the list at a URL and prints it as YAML."""

from sitecrawler.commands.dry_run import dry_run
from sitecrawler.commands.options import create_parser, load_settings
from sitecrawler.commands.preview import describe_preview
from sitecrawler.config.chromium import has_chromium
from sitecrawler.config.environment import validate_settings
from sitecrawler.config.list_urls import find_authorizations, normalize_list_url
from sitecrawler.config.secrets import Secrets
from sitecrawler.exceptions import ListError, SitecrawlerError
from sitecrawler.formatting import format_labelled, print_message
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.fetching.basic_auth import add_basic_auth
from sitecrawler.lists.infer.draft import ConfigDraft
from sitecrawler.lists.infer.inference import InferredConfig, describe_checks, format_config
from sitecrawler.lists.scripted.inference import infer_list

_PASSWORD_WARNING = 'The config leaves your password out. Put USER:${PASSWORD}@ before the host in "start".'


def run(arguments: list[str]) -> None:
    parser = create_parser("infer")
    parser.add_argument("url", metavar="URL", help="page 1 of a list, a feed, or a JSON list")
    parser.add_argument("--example", metavar="TITLE", help="a title on the list, if the page has several lists")
    parser.add_argument("--render", action="store_true", help="watch the page in Chromium, even if it seems plain")
    parser.add_argument("--insecure", action="store_true", help="do not check certificates, and say so in the config")
    options = parser.parse_args(arguments)
    validate_settings(load_settings(options))
    start = normalize_list_url(options.url)
    authorizations = find_authorizations([options.url])
    example = (options.example or "").strip() or None
    secrets = Secrets().with_url(start)
    draft = ConfigDraft(start, render=options.render, insecure=options.insecure, secrets=secrets)
    result: InferredConfig | ListError = ListError("The inference did not finish.")

    async def work(adapter: Adapter) -> None:
        nonlocal result
        adapter = add_basic_auth(adapter, authorizations)
        try:
            result = await infer_list(adapter, draft, example)
        except ListError as error:
            result = error

    dry_run(work, dict(options.set), secrets, render=options.render or has_chromium())
    if isinstance(result, ListError):
        raise SitecrawlerError(secrets.redact(str(result)))
    print(format_config(result), end="", flush=True)
    warnings = [warning.text for warning in result.warnings] + ([_PASSWORD_WARNING] if authorizations else [])
    checks = format_labelled([("Checked", [describe_checks(result)]), ("Warning", warnings)])
    print_message("\n".join(["", describe_preview(result.preview), "", *checks]))
