"""The web server that `conversas serve` runs: `python -m config.web HOST PORT WORKERS`."""

import multiprocessing
import signal
import sys

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from config.supervisor import end_with_supervisor

if __name__ == "__main__":
    host, port, workers = sys.argv[1:]
    multiprocessing.set_start_method("spawn", force=True)  # Forking is unsafe once the watcher's thread runs.
    end_with_supervisor(signal.SIGKILL)  # At once, since the next `serve` needs the port.
    Granian(
        "config.asgi:application",
        address=host,
        port=int(port),
        workers=int(workers),
        interface=Interfaces.ASGINL,
        websockets=False,
        log_level=LogLevels.error,
        respawn_failed_workers=True,
        workers_kill_timeout=3,  # Open streams never end by themselves.
    ).serve()
