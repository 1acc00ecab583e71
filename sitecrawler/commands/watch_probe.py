"""Runs a probe of the console as a child process, which reads a request from one JSON file and writes another."""

import json
import sys
from pathlib import Path
from typing import Any

from sitecrawler.commands import tune_garbage_collector
from sitecrawler.commands.dry_run import dry_run
from sitecrawler.exceptions import ConfigError
from sitecrawler.lists.adapter import Adapter
from sitecrawler.watch import probe_work
from sitecrawler.watch.causes import Cause
from sitecrawler.watch.probes import build_failure


def main(request_path: Path, result_path: Path) -> None:
    """Do what the request asks. No result is written if the work is interrupted."""
    tune_garbage_collector()
    request = json.loads(request_path.read_text())

    def save(result: dict[str, Any]) -> None:
        result_path.write_text(json.dumps(result))

    async def run(adapter: Adapter) -> None:
        save(await probe_work.run(work, adapter))

    try:
        work = probe_work.prepare(request)
        dry_run(run, request["settings"], work.secrets, render=work.render)
    except ConfigError as error:
        save(build_failure(Cause.CONFIG, str(error), getattr(error, "line", None)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
