"""Implements the sandbox's child process, which reads pickled calls from stdin and writes results to stdout."""

import fcntl
import gc
import os
import pickle
import resource
import signal
import struct
import sys
from contextlib import suppress

from selectolax.lexbor import SelectolaxError

from sitecrawler.exceptions import PageError

LENGTH_PREFIX = struct.Struct("!Q")
OUT_OF_MEMORY_STATUS = 3
# A pipe holds 64 kB by default, which is too few pages to keep the child busy while its parent commits a batch.
PIPE_BYTES = 2**20


def encode_message(message: object) -> bytes:
    """Pickle `message` and prefix its length, for sending through the pipe between parent and child."""
    pickled = pickle.dumps(message)
    return LENGTH_PREFIX.pack(len(pickled)) + pickled


def serve(megabytes: int, cpu_seconds: float) -> None:
    """Run pickled calls from stdin until it closes, and write each result, or a PageError, to stdout.

    The process dies if it exceeds `megabytes`, or if one call takes more than `cpu_seconds`.
    """
    with suppress(ValueError):  # A lower limit is already in force.
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    gc.set_threshold(100_000)  # Parsing a page creates about that many objects, and no reference cycles.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    calls, results = sys.stdin.buffer, sys.stdout.buffer
    with suppress(AttributeError, OSError):  # Only Linux can resize a pipe, and only within the user's quota.
        for pipe in calls, results:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    while len(header := calls.read(LENGTH_PREFIX.size)) == LENGTH_PREFIX.size:
        # SIGPROF has no handler, so it ends the process even in the middle of a C call.
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        try:
            function, argument = pickle.loads(calls.read(*LENGTH_PREFIX.unpack(header)))
            result = encode_message(function(argument))
        except (MemoryError, SelectolaxError):  # Any text is valid HTML, so the parser fails only to allocate.
            os._exit(OUT_OF_MEMORY_STATUS)
        except PageError as error:
            result = encode_message(error)
        except Exception as error:
            result = encode_message(PageError(f"reading it failed: {error!r}", transient=True))
        results.write(result)
        results.flush()


if __name__ == "__main__":
    serve(int(sys.argv[1]), float(sys.argv[2]))
    os._exit(0)  # Every result is flushed, and the operating system frees memory faster than Python does.
