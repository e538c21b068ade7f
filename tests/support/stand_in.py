"""A loopback HTTP server that plays a provider and keeps what it is asked."""

import base64
import email
import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.http import QueryDict

HANG_UP = object()


@dataclass
class Call:
    method: str
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def fields(self):
        return QueryDict(self.body)

    @property
    def form(self):
        """A multipart body's fields as text, and its files as (name, type, bytes)."""
        message = email.message_from_bytes(
            f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + self.body
        )
        return {
            part.get_param("name", header="content-disposition"): (
                (part.get_filename(), part.get_content_type(), part.get_payload(decode=True))
                if part.get_filename()
                else part.get_payload(decode=True).decode()
            )
            for part in message.get_payload()
        }


@dataclass
class Answer:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


class StandIn:
    """`script` holds the next answers: an Answer, HANG_UP, or a function of the call that gives one."""

    def __init__(self):
        self.calls = []
        self.script = []
        self.faults = []
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                call = Call(self.command, self.path, self.headers, body)
                stand_in.calls.append(call)
                answer = stand_in.script.pop(0) if stand_in.script else stand_in.answer
                try:
                    answer = answer(call) if callable(answer) else answer
                except Exception as error:
                    stand_in.faults.append(error)
                    raise
                if answer is HANG_UP:
                    return
                content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
                self.send_response(answer.status)
                for name, value in {"Content-Length": len(content), **answer.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def answer(self, call):
        return Answer(200, {})

    def close(self):
        self.server.shutdown()
        self.server.server_close()
        assert not self.faults, self.faults


class Evolution(StandIn):
    KEY = "stand-in-instance-key"
    INSTANCE = "loja-aurora"
    media = b"not really a picture"
    webhook = None

    def answer(self, call):
        action, _, instance = call.path[1:].rpartition("/")
        if call.headers["apikey"] != self.KEY:
            return Answer(401, {"status": 401, "error": "Unauthorized"})
        if instance != self.INSTANCE:
            return Answer(404, {"status": 404, "error": "Not Found"})
        if action.startswith("message/send"):
            return self.accept("3EB0" + uuid.uuid4().hex[:18].upper())
        return {
            "chat/getBase64FromMediaMessage": Answer(201, {"base64": base64.b64encode(self.media).decode()}),
            "instance/connectionState": Answer(
                200, {"instance": {"instanceName": instance, "state": "open"}}
            ),
            "instance/connect": Answer(200, {"base64": "data:image/png;base64,QUJD", "count": 1}),
            "webhook/find": Answer(200, self.webhook),
            "webhook/set": Answer(201, {}),
        }[action]

    @staticmethod
    def accept(external_id):
        return Answer(201, {"key": {"fromMe": True, "id": external_id}, "status": "PENDING"})

    @property
    def sent(self):
        return [call for call in self.calls if call.path.startswith("/message/send")]


class Model(StandIn):
    """An OpenAI-compatible server. Its "translation" is the text in capitals."""

    KEY = "stand-in-model-key"
    heard = "Hola, quiero cambiar la fecha de entrega"

    def answer(self, call):
        if call.headers["Authorization"] != f"Bearer {self.KEY}":
            return Answer(401, {"error": {"message": "Incorrect API key provided"}})
        if call.path == "/v1/audio/transcriptions":
            return Answer(200, {"text": self.heard})
        assert call.path == "/v1/chat/completions"
        assert call.json["model"] == "polyglot"
        return self.says(call.json["messages"][-1]["content"].upper())

    @staticmethod
    def says(content, finish_reason="stop", **message):
        choice = {
            "message": {"role": "assistant", "content": content, **message},
            "finish_reason": finish_reason,
        }
        return Answer(200, {"choices": [choice]})

    @property
    def settings(self):
        return {"baseUrl": f"{self.url}/v1", "model": "polyglot", "apiKey": self.KEY}
