"""A channel of each provider, joined to a stand-in that checks what it is asked."""

import base64
import hmac
import itertools
import json
import re
from urllib.parse import urlsplit

from django.conf import settings
from django.http import QueryDict
from twilio.request_validator import RequestValidator

from tests.support import stand_in
from tests.support.business import Api, ok, read_sample
from tests.support.factories import WEBHOOK_SECRET
from tests.support.mail_servers import PASSWORD, Smtp
from tests.support.stand_in import HANG_UP, Answer, StandIn

FILE = b"the file's bytes"


class Line:
    provider = content_type = None
    # The provider's own answer to something that it will never accept.
    refusal = None

    def attach(self, shop, **changes):
        self.shop = shop
        self.numbers = itertools.count(9000)
        self.id = shop.add_channel(self.provider, self.config | changes)["id"]
        self.path = f"/webhooks/{self.provider.lower()}/{self.id}"

    @classmethod
    def expected(cls):
        """What each sample holds, by its name, in the order in which a provider would send them."""
        return json.loads(cls.sample("expected"))

    @classmethod
    def sample(cls, name):
        return read_sample(cls.provider.lower(), name)

    def post(self, body, proof=None):
        """`body` is the name of a sample, a dict or bytes."""
        if isinstance(body, str):
            body = self.sample(body)
        elif isinstance(body, dict):
            body = json.dumps(body).encode()
        return Api().post(
            self.path, body, self.content_type, headers=self.proof(body) if proof is None else proof
        )

    def deliver(self, *bodies):
        for body in bodies:
            ok(self.post(body))

    def first_thread(self):
        """With the 24-hour window open."""
        self.deliver(re.sub(rb'"timestamp": "\d+"', b'"timestamp": null', self.sample("text")))
        return self.shop.threads()[0]["id"]


class HttpLine(Line, StandIn):
    content_type = "application/json"

    def __init__(self, shop, **changes):
        StandIn.__init__(self)
        self.attach(shop, baseUrl=self.url, **changes)

    def fail_with(self, trouble):
        self.script.append(
            {
                "no answer": HANG_UP,
                "busy": Answer(429, {}, {"Retry-After": "7"}),
                "server error": Answer(502, b"<html>Bad gateway"),
                "refusal": self.refusal,
                "bad credentials": Answer(401, {"message": self.secrets[0], "error": {"code": 190}}),
            }[trouble]
        )


class Evolution(HttpLine, stand_in.Evolution):
    provider = "EVOLUTION"
    config = {
        "instance": stand_in.Evolution.INSTANCE,
        "apiKey": stand_in.Evolution.KEY,
        "webhookSecret": WEBHOOK_SECRET,
    }
    secrets = (stand_in.Evolution.KEY, WEBHOOK_SECRET)
    refusal = Answer(400, {"response": {"message": [f"Bad {stand_in.Evolution.KEY}"]}})

    def proof(self, body):
        return {"X-Webhook-Secret": WEBHOOK_SECRET}


class Waba(HttpLine):
    provider, NUMBER = "WABA", "109384756120934"
    secrets = ("the-meta-access-token", "the-meta-app-secret", "the-meta-verify-token")
    config = {
        "phoneNumberId": NUMBER,
        "businessAccountId": "2048",
        **dict(zip(["accessToken", "appSecret", "verifyToken"], secrets, strict=True)),
    }
    refusal = Answer(400, {"error": {"code": 100, "message": f"Bad {secrets[0]}"}})
    TEMPLATES = [
        {
            "name": "order_update",
            "language": "pt_BR",
            "status": "APPROVED",
            "components": [
                {"type": "HEADER", "format": "TEXT", "text": "Pedido {{1}}"},
                {"type": "BODY", "text": "Olá {{1}}, chega {{2}}."},
                {"type": "BUTTONS", "buttons": [{"type": "QUICK_REPLY", "text": "Ok"}]},
            ],
        },
        {
            "name": "named",
            "language": "en",
            "status": "APPROVED",
            "components": [{"type": "BODY", "text": "Hi {{first_name}}"}],
        },
        {
            "name": "poster",
            "language": "en",
            "status": "APPROVED",
            "components": [{"type": "HEADER", "format": "IMAGE"}],
        },
        {"name": "draft", "language": "en", "status": "PENDING", "components": []},
    ]

    def proof(self, body):
        return {
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secrets[1].encode(), body, "sha256").hexdigest()
        }

    def answer(self, call):
        assert call.headers["Authorization"] == f"Bearer {self.secrets[0]}"
        path = urlsplit(call.path).path.removeprefix("/v25.0/")
        if path.endswith("/messages"):
            body = call.json
            assert body["messaging_product"] == "whatsapp"
            assert body[body["type"]]
            assert ("to" in body) != ("recipient" in body)
            assert body.get("to", "0").isdigit()
            assert "caption" not in body.get("audio", {})
            return Answer(
                200,
                {
                    "contacts": [{"wa_id": body.get("to")}],
                    "messages": [{"id": f"wamid.{next(self.numbers)}"}],
                },
            )
        if path.endswith("/media"):
            assert call.form["messaging_product"] == "whatsapp"
            return Answer(200, {"id": "uploaded-1"})
        known = {
            "/download": FILE,
            "2048/message_templates": {"data": self.TEMPLATES},
            "2048/subscribed_apps": {"success": True},
        }
        return Answer(200, known.get(path) or {"id": path, "url": f"{self.url}/download"})

    @property
    def sent(self):
        return [call for call in self.calls if call.path.endswith("/messages")]


class Telegram(HttpLine):
    provider = "TELEGRAM"
    secrets = ("8000000001:the-bot-token", WEBHOOK_SECRET)
    config = {"botToken": secrets[0], "webhookSecret": WEBHOOK_SECRET}
    refusal = Answer(400, {"ok": False, "description": f"Bad Request: chat not found {secrets[0]}"})
    webhook = ""

    def proof(self, body):
        return {"X-Telegram-Bot-Api-Secret-Token": WEBHOOK_SECRET}

    def answer(self, call):
        if call.path == f"/file/bot{self.secrets[0]}/photos/1":
            return Answer(200, FILE)
        method = call.path.removeprefix(f"/bot{self.secrets[0]}/")
        if method == "sendMessage":
            assert "parse_mode" not in call.json
            assert 1 <= len(call.json["text"]) <= 4096
        results = {
            "getFile": {"file_path": "photos/1"},
            "getMe": {"id": 1},
            "getWebhookInfo": {"url": self.webhook},
        }
        results |= dict.fromkeys(["setWebhook", "answerCallbackQuery"], True)
        return Answer(
            200,
            {
                "ok": True,
                "result": {"message_id": next(self.numbers)}
                if method.startswith("send")
                else results[method],
            },
        )

    @property
    def sent(self):
        return [call for call in self.calls if "/send" in call.path]


class Twilio(HttpLine):
    provider = "TWILIO"
    content_type = "application/x-www-form-urlencoded"
    ACCOUNT = "AC" + "1".zfill(32)
    secrets = ("the-twilio-auth-token",)
    config = {"accountSid": ACCOUNT, "authToken": secrets[0], "address": "+12025550100"}
    refusal = Answer(400, {"code": 21610, "message": "Unsubscribed"})
    hub = None

    def proof(self, body):
        url = (self.hub or settings.CONVERSAS_PUBLIC_URL) + self.path
        return {
            "X-Twilio-Signature": RequestValidator(self.secrets[0]).compute_signature(url, QueryDict(body))
        }

    def answer(self, call):
        assert (
            base64.b64decode(call.headers["Authorization"][6:]).decode()
            == f"{self.ACCOUNT}:{self.secrets[0]}"
        )
        path = urlsplit(call.path).path.removeprefix(f"/2010-04-01/Accounts/{self.ACCOUNT}")
        if path == "/Messages.json":
            fields = call.fields
            assert fields["To"].startswith("whatsapp:") == fields["From"].startswith("whatsapp:")
            assert fields.keys() & {"Body", "MediaUrl", "ContentSid"}
            assert self.path in fields["StatusCallback"]
            return Answer(201, {"sid": f"SM{next(self.numbers)}", "status": "queued"})
        numbers = {"incoming_phone_numbers": [{"sid": "PN1", "phone_number": "+12025550100", "sms_url": ""}]}
        return Answer(200, FILE if "/Media/" in path else numbers)

    @property
    def sent(self):
        return [call for call in self.calls if call.path.endswith("/Messages.json")]


class Mail(Line):
    provider, content_type = "EMAIL", "message/rfc822"
    secrets = (PASSWORD, WEBHOOK_SECRET)

    def __init__(self, shop, **changes):
        self.smtp = Smtp()
        self.config = {
            "address": "support@hub.example",
            "authservId": "mx.hub.example",
            "webhookSecret": WEBHOOK_SECRET,
        }
        self.attach(shop, smtp=self.smtp.settings, **changes)
        self.sent = self.smtp.mails

    def proof(self, body):
        return {"X-Webhook-Secret": WEBHOOK_SECRET}

    def fail_with(self, trouble):
        if trouble == "bad credentials":
            ok(self.shop.api.patch(f"/api/channels/{self.id}", {"config": {"smtp": {"password": "wrong"}}}))
        else:
            self.smtp.script.append({"busy": "451 Greylisted", "refusal": "554 Spam"}.get(trouble))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.smtp.close()


ALL = [Evolution, Waba, Telegram, Twilio, Mail]
