"""Stands in for DNS in the commands that tests run, so that no question leaves the machine."""

import _socket
import json
import os
from functools import cache


@cache
def hosts():
    return json.loads(os.environ["TEST_HOSTS"]) | {"localhost": "127.0.0.1", "127.0.0.1": "127.0.0.1"}


def gethostbyname(name):
    name.encode("idna")  # as the real one does, which refuses an empty or a long label
    answer = hosts().get(name)
    if isinstance(answer, list):
        answer = answer.pop(0) if len(answer) > 1 else answer[0]
    if answer is None:
        raise _socket.gaierror(_socket.EAI_NONAME, "Name or service not known")
    return answer


_socket.gethostbyname = gethostbyname
