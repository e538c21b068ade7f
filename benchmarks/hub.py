"""A `conversas serve` with its default settings, on a data folder of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Self

import psutil

CONVERSAS = [sys.executable, "-m", "config"]
ROOT = Path(__file__).parents[1]
# With these left in, a run could write to a real installation.
_OWN_SETTINGS = ("DATABASE_URL", "SECRET_KEY", "MCP_", "CONVERSAS_S3", "CONVERSAS_PUBLIC")


class Hub:
    def __init__(self, folder: Path, **settings: str) -> None:
        self.folder, self.log = folder, folder.with_suffix(".log")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_SETTINGS)}
        self.env |= {"CONVERSAS_DATA_DIR": str(folder), **settings}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.facts: dict[str, Any] = {}

    def run(self, *arguments: str) -> str:
        return subprocess.check_output([*CONVERSAS, *arguments], env=self.env, cwd=ROOT, text=True)

    def fill(self, conversations: int) -> None:
        path = self.folder.with_suffix(".json")
        self.run(
            "shell",
            "-v0",
            "-c",
            f"from benchmarks.facts import prepare; prepare({str(path)!r}, {conversations})",
        )
        self.facts = json.loads(path.read_text())

    def start(self) -> None:
        with self.log.open("a") as log:
            start, command = log.tell(), [*CONVERSAS, "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.env, cwd=ROOT, stdout=log, stderr=log)
        while b"is running" not in self.log.read_bytes()[start:]:
            if self.process.poll() is not None:
                raise RuntimeError(self.log.read_text()[-3000:])
            time.sleep(0.1)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.process.terminate()
        self.process.wait()

    def megabytes(self) -> tuple[float, float]:
        """Resident memory of the web processes and the worker, then of the supervisor. Shared pages count in each."""
        supervisor = psutil.Process(self.process.pid)
        children = sum(each.memory_info().rss for each in supervisor.children(recursive=True))
        return children / 2**20, supervisor.memory_info().rss / 2**20
