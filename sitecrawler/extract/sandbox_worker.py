"""The sandbox's child: answers pickled calls on standard input until its parent goes away."""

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

LENGTH = struct.Struct("!Q")
OUT_OF_MEMORY = 3


def encode_message(message: object) -> bytes:
    pickled = pickle.dumps(message)
    return LENGTH.pack(len(pickled)) + pickled


def serve(megabytes: int, cpu_seconds: float) -> None:
    with suppress(ValueError):  # a lower limit is in force already
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    gc.set_threshold(100_000)  # a page makes that many objects, and no cycles
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    while len(header := questions.read(LENGTH.size)) == LENGTH.size:
        # SIGPROF has no handler, so it ends the process even in the middle of a C call.
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        try:
            function, argument = pickle.loads(questions.read(*LENGTH.unpack(header)))
            answer = encode_message(function(argument))
        except (MemoryError, SelectolaxError):  # any text is valid HTML, so only allocation can fail
            os._exit(OUT_OF_MEMORY)
        except PageError as error:
            answer = encode_message(error)
        except Exception as error:
            answer = encode_message(PageError(f"reading it failed: {error!r}", transient=True))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    serve(int(sys.argv[1]), float(sys.argv[2]))
    os._exit(0)  # every answer is flushed, and the system frees the rest faster than Python does
