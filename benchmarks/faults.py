"""Kills the parts of a hub under steady traffic, then checks that nothing was lost or doubled."""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from benchmarks.hub import Hub
from benchmarks.writing import WEBHOOK_SECRET, evolution_channel, evolution_message
from config.postgres.cluster import NAME, Cluster

VICTIMS = ["web", "worker", "postgres", "serve"]
# It only ends a run that would hang.
_PATIENCE_SECONDS = 180
_UNFINISHED = """
    SELECT (SELECT count(*) FROM procrastinate_jobs WHERE NOT args ? 'timestamp')
        + (SELECT count(*) FROM channels_app_delivery WHERE state <> 'processed')
        + (SELECT count(*) FROM conversations_outgoing)
"""


class Provider(ThreadingHTTPServer):
    """Stands for Evolution. It notes each text, and takes long enough for a kill to fall inside the call."""

    def __init__(self) -> None:
        sent = self.sent = list[str]()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(OSError, ValueError):  # The caller was killed.
                    sent.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
                    time.sleep(random.uniform(0, 0.3))
                    self.send_response(201)
                    self.end_headers()
                    self.wfile.write(json.dumps({"key": {"id": uuid.uuid4().hex}}).encode())

            def log_message(self, *_: Any) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


def _await(look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return found


class Run:
    def __init__(self, hub: Hub, seed: int) -> None:
        self.hub, self.chance, self.provider = hub, random.Random(seed), Provider()
        made = json.loads(hub.run("create_org", "Shop", "--owner", "a@shop.example", "--json"))
        headers = {"Authorization": f"Bearer {made['apiToken']}", "X-Webhook-Secret": WEBHOOK_SECRET}
        self.http = httpx.Client(base_url=hub.url, headers=headers, trust_env=False, timeout=60)
        body = evolution_channel(made["agentId"], f"http://127.0.0.1:{self.provider.server_port}")
        self.channel = self.http.post("/api/channels", json=body).raise_for_status().json()["id"]
        self.stopping = threading.Event()
        self.messages: list[str] = []
        self.replies: list[str] = []
        self.answers = Counter[int]()
        self.slowest_503 = 0.0

    def post(self, path: str, body: Any, **headers: str) -> bool:
        """Repeats until it is acknowledged, as a provider does."""

        def attempt() -> bool:
            with suppress(httpx.TransportError):
                answer = self.http.post(path, json=body, headers=headers)
                self.answers[answer.status_code] += 1
                if answer.status_code == 503:
                    self.slowest_503 = max(self.slowest_503, answer.elapsed.total_seconds())
                return answer.is_success
            return False

        return _await(attempt)

    def write(self) -> None:
        text, phone = uuid.uuid4().hex, f"+551195550{random.randrange(40):04}"
        if self.post(f"/webhooks/evolution/{self.channel}", evolution_message(phone, text, text)):
            self.messages.append(text)

    def reply(self) -> None:
        text, path = uuid.uuid4().hex, f"/api/conversations/{random.choice(self.threads)}/messages"
        if self.post(path, {"text": text, "authorType": "OPERATOR"}, **{"Idempotency-Key": text}):
            self.replies.append(text)

    def keep_doing(self, work: Callable[[], None], pause: float) -> threading.Thread:
        def repeat() -> None:
            while not self.stopping.wait(pause):
                work()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return thread

    def find(self, victim: str) -> list[psutil.Process]:
        """Only what this run started: the supervisor, its descendants, and the server in its own data folder."""
        with suppress(psutil.Error, OSError, IndexError):
            supervisor = psutil.Process(self.hub.process.pid)
            if victim == "serve":
                return [supervisor]
            if victim == "postgres":
                return [
                    psutil.Process(
                        int((self.hub.folder / "postgres/cluster/postmaster.pid").read_text().split()[0])
                    )
                ]
            mark = "worker" if victim == "worker" else "config.web"
            for child in (each for each in supervisor.children() if mark in each.cmdline()):
                return [
                    child,
                    *(each for each in child.children() if "--multiprocessing-fork" in each.cmdline()),
                ]
        return []

    def kill(self, victim: str) -> None:
        process = self.chance.choice(_await(lambda: self.find(victim)))
        if victim == "postgres" and self.chance.random() < 0.5:
            process = self.chance.choice(process.children() or [process])
        with suppress(psutil.NoSuchProcess):
            process.kill()
        if victim == "serve":
            self.hub.process.wait()
            self.hub.start()

    def is_working(self) -> bool:
        """Both ways, from now on. Without this wait most kills would hit what is still starting."""
        taken, sent = len(self.messages), len(self.provider.sent)
        return _await(lambda: len(self.messages) > taken + 2 and len(self.provider.sent) > sent + 4)

    def ask(self, query: str) -> list[Any]:
        with psycopg.connect(Cluster(self.hub.folder).address(NAME)) as database:
            return database.execute(query).fetchall()

    def go(self, kills: int) -> dict[str, Any]:
        for _message in range(60):
            self.write()
        self.threads = [each["id"] for each in self.http.get("/api/conversations").json()["items"]]
        traffic = [
            self.keep_doing(self.write, 0.1),
            self.keep_doing(self.write, 0.1),
            self.keep_doing(self.reply, 0.15),
        ]
        victims = (VICTIMS + self.chance.choices(VICTIMS, [5, 5, 5, 1], k=kills))[:kills]
        recovered = self.is_working()
        for victim in victims:
            time.sleep(self.chance.uniform(0, 1))
            self.kill(victim)
            recovered = recovered and self.is_working()
            print(f"{time.strftime('%T')} killed {victim}; working again: {recovered}", file=sys.stderr)
        self.stopping.set()
        for thread in traffic:
            thread.join()
        _await(lambda: self.ask(_UNFINISHED) == [(0,)])
        return self.judge() | {"kills": Counter(victims), "recovered": recovered}

    def judge(self) -> dict[str, Any]:
        rows = self.ask("SELECT text, delivery_status FROM timeline_item WHERE type = 'message'")
        stored, status, sent = (
            Counter(text for text, _status in rows),
            dict(rows),
            Counter(self.provider.sent),
        )
        # What the hub may say of a reply, by whether the provider got it.
        truthful = {True: ("sent", "unknown"), False: ("failed", "unknown")}
        faults = {
            "lost": sum(text not in stored for text in self.messages + self.replies),
            "stored twice": sum(count > 1 for count in stored.values()),
            "sent twice": sum(count > 1 for count in sent.values()),
            "in a wrong state": sum(status.get(text) not in truthful[text in sent] for text in self.replies),
            "stuck": self.ask(_UNFINISHED)[0][0],
            "answers other than 2xx and 503": sum(
                n for code, n in self.answers.items() if code >= 300 and code != 503
            ),
        }
        return {
            "messages": len(self.messages),
            "replies": Counter(status.get(text) for text in self.replies),
            "answers": self.answers,
            "slowest 503, in seconds": round(self.slowest_503, 2),
            "faults": faults,
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1, help="for the order of victims and the pauses")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="conversas-faults-", dir="/var/tmp") as folder:
        Path(folder).chmod(0o711)  # Under root, the database runs as another user.
        with Hub(Path(folder, "hub"), CONVERSAS_ALLOWED_NETWORKS="127.0.0.0/8") as hub:
            result = Run(hub, options.seed).go(options.kills)
        print(json.dumps(result, indent=1))
        if any(result["faults"].values()) or not result["recovered"]:
            sys.exit(hub.log.read_text()[-3000:])


if __name__ == "__main__":
    main()
