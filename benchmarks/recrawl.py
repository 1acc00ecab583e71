"""Times a second crawl of the unchanged PostgreSQL docs against the first, then checks an edit and a deletion.

scripts/fetch-sites && python -m benchmarks.recrawl [--rounds N]
"""

import argparse
import json
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import BIN, measure

DOCS = Path(__file__).parent.parent / "build/sites/postgresql"
TARGET = 0.6
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  log_format short '$status $request_uri'; access_log access.log short; types {{ text/html html; image/svg+xml svg; }}
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port}; root site; }}
}}"""


@contextmanager
def nginx(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shutil.copytree(DOCS, folder / "site")
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    with subprocess.Popen(
        ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], stderr=subprocess.DEVNULL
    ) as server:
        try:
            yield f"http://127.0.0.1:{port}/index.html"
        finally:
            server.terminate()


def found(folder: Path, query: str) -> set[str]:
    command = [BIN / "sitecrawler", "search", "--json", "--limit", "2000", query]
    return {
        json.loads(hit)["url"].rpartition("/")[2] for hit in subprocess.check_output(command, cwd=folder).splitlines()
    }


def one_round() -> tuple[float, float]:
    with TemporaryDirectory() as name, nginx(folder := Path(name)) as start:

        def crawl() -> float:
            (folder / "access.log").write_text("")
            return measure("sitecrawler", "crawl", start, "--nolog", folder=name).cpu_seconds

        first, index, pages = crawl(), (folder / "data/index.sqlite").read_bytes(), found(folder, "postgresql")
        second = crawl()
        if "200 /" in (folder / "access.log").read_text() or index != (folder / "data/index.sqlite").read_bytes():
            sys.exit("The second crawl downloaded a body, or wrote to the index.")

        edited = folder / "site/sql-select.html"
        edited.write_bytes(edited.read_bytes().replace(b"</h2>", b" spoonbill</h2>", 1))
        (folder / "site/sql-vacuum.html").unlink()
        crawl()
        if (found(folder, "spoonbill"), pages ^ found(folder, "postgresql")) != ({edited.name}, {"sql-vacuum.html"}):
            sys.exit("Search does not show exactly the edit and the deletion.")
    return first, second


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    pairs = [one_round() for _ in range(parser.parse_args().rounds)]
    ratios, (firsts, seconds) = [second / first for first, second in pairs], zip(*pairs, strict=True)
    print(f"CPU: first crawl {median(firsts):.1f} s, second {median(seconds):.1f} s")
    print(f"Ratio {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}; target {TARGET})")
    sys.exit(median(ratios) > TARGET)
