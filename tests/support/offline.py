"""Stops any connection or name lookup that is not for loopback, and leaves word for the test to fail on."""

import os
import sys
from pathlib import Path

_LOOPBACK = {"127.0.0.1", "::1", "localhost", None}


def attempts_file():
    return Path(os.environ["CONVERSAS_TEST_DIR"]) / "files" / "outside-calls"


def check(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in _LOOPBACK:
        attempts_file().parent.mkdir(exist_ok=True)
        attempts_file().write_text(str(host))
        raise RuntimeError(f"A test tried to reach {host}.")


def forbid_outside_calls():
    sys.addaudithook(check)
