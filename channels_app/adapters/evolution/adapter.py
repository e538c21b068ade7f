"""WhatsApp through an Evolution API v2 server (Baileys instances)."""

import base64
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from channels_app.adapters import base
from channels_app.adapters.config_fields import BaseUrl, GeneratedSecret, HeaderValue
from channels_app.adapters.evolution import client
from channels_app.adapters.evolution.addresses import chat_addresses
from channels_app.adapters.evolution.payloads import SUBSCRIPTIONS, evolution_to_canonical
from channels_app.adapters.evolution.values import read_time
from channels_app.adapters.reading import bare_media_type, dig, present, text_at
from channels_app.canonical import Direction, Event
from core import limits
from core.api.fields import Text
from core.formats.payloads import REDACTED, parse_json
from crm.identifiers import Identifier, IdentifierType, from_jid
from crm.phones import digits_of

# Works on the bytes, so that it also covers a body that is not valid JSON.
_API_KEY = re.compile(rb'(?<!\\)("apikey"\s*:\s*")(?:[^"\\]|\\.)*+', re.IGNORECASE)
_JID = re.compile(rb'(?<!"sender":)(?<!"sender": )"([0-9]{1,32}(?::[0-9]{1,5})?@[a-z.]{1,20})"')
# Files travel as base64, which is a third larger.
_FILE_LIMITS = {"max_bytes": limits.FILE_BYTES * 4 // 3 + limits.MEGABYTE, "seconds": 120}
# WhatsApp shows only these as pictures or films; anything else travels as a document.
_MEDIA_KINDS = {"image/jpeg": "image", "image/png": "image", "image/webp": "image", "video/mp4": "video"}


class EvolutionConfigSerializer(serializers.Serializer):
    baseUrl = BaseUrl(label=_("Address of the Evolution server"))
    instance = Text(label=_("Instance"), max_length=limits.NAME_CHARACTERS)
    apiKey = HeaderValue(label=_("API key"))
    webhookSecret = GeneratedSecret(label=_("Webhook secret"))


class EvolutionAdapter(base.Adapter):
    label = _("WhatsApp by Evolution")
    description = _("Any number, paired by QR code with your Evolution API server.")
    config_serializer = EvolutionConfigSerializer
    shows_nicknames = True
    credential_keys = frozenset({"apiKey", "webhookSecret"})
    can_pair = True
    capabilities = base.Capabilities(
        address_types=(IdentifierType.PHONE, IdentifierType.WHATSAPP_LID),
        text_characters=65_536,
        name_prefix="*{name}:*\n",
        has_whatsapp_marks=True,
    )

    def verify(self, config: base.Config, request: HttpRequest, read_body: Callable[[], bytes]) -> bool:
        return base.has_secret(request, config)

    def storable(self, config: base.Config, request: HttpRequest) -> bytes:
        return _API_KEY.sub(rb"\1" + REDACTED.encode(), request.body)

    def to_canonical(self, body: bytes, channel_id: str, settings: base.Config) -> list[Event]:
        return evolution_to_canonical(parse_json(body), channel_id)

    def addresses_in(self, body: bytes) -> Iterable[Identifier]:
        return filter(None, (from_jid(jid.decode()) for jid in set(_JID.findall(body))))

    def send(self, config: base.Config, message: base.OutgoingMessage) -> base.Receipt:
        number = _number(message.to)
        payload: dict[str, Any] = {"number": number}
        if quote := message.quote:
            key = {
                "id": quote.external_id,
                "remoteJid": number,
                "fromMe": quote.direction == Direction.OUTBOUND,
            }
            payload["quoted"] = {"key": key, "message": {"conversation": quote.text}}
        if message.files:
            action, fields = _file_request(message.files[0], message.text)
            sent = client.call(config, "POST", action, payload | fields, **_FILE_LIMITS)
        else:
            sent = client.call(config, "POST", "message/sendText", payload | {"text": message.text})
        if not (external_id := text_at(sent, "key", "id")):
            raise base.OutcomeUnknown(
                gettext("The server answered without a message id. Check the base URL.")
            )
        # Evolution may know the phone of the LID that it was given, or the LID of the phone.
        aliases = tuple(each for each in chat_addresses(sent, None) if each.type != message.to.type)
        return base.Receipt(external_id, read_time(dig(sent, "messageTimestamp")), aliases=aliases)

    def fetch_media(self, config: base.Config, source: dict[str, Any]) -> base.File:
        found = source
        if "base64" not in source:
            action = "chat/getBase64FromMediaMessage"
            found = client.call(config, "POST", action, {"message": source}, **_FILE_LIMITS)
        try:
            content = base64.b64decode(text_at(found, "base64"))
        except ValueError:
            content = b""
        if not content:
            raise base.Rejected(gettext("Evolution returned no file."))
        return base.File(content, bare_media_type(text_at(found, "mimetype")))

    def connect(self, config: base.Config, webhook_url: str, *, replace: bool) -> str:
        state = client.call(config, "GET", "instance/connectionState")
        if not isinstance(dig(state, "instance"), dict):
            raise base.Rejected(gettext("The base URL does not answer like an Evolution server."))
        with suppress(base.OutcomeUnknown):  # Some versions fail when there is none.
            existing = client.call(config, "GET", "webhook/find")
            is_on = dig(existing, "enabled") is not False
            base.check_webhook_is_free(
                text_at(existing, "url") if is_on else "", webhook_url, replace=replace
            )
        webhook = {
            "enabled": True,
            "url": webhook_url,
            "headers": {base.SECRET_HEADER: config["webhookSecret"]},
            "byEvents": False,
            "base64": False,
            "events": SUBSCRIPTIONS,
        }
        client.call(config, "POST", "webhook/set", {"webhook": webhook})
        return text_at(state, "instance", "state") or "close"

    def pairing_code(self, config: base.Config) -> str | None:
        answer = client.call(config, "GET", "instance/connect")
        if text_at(answer, "instance", "state") == "open":
            return None
        picture = text_at(answer, "base64")
        return picture if re.fullmatch(r"data:image/png;base64,[A-Za-z0-9+/=]+", picture) else ""


def _number(to: Identifier) -> str:
    """A full JID is used as it is; from bare digits Evolution works out the account itself."""
    if from_jid(to.address):
        return to.address
    return f"{to.value}@lid" if to.type == IdentifierType.WHATSAPP_LID else digits_of(to.value)


def _file_request(file: base.File, caption: str) -> tuple[str, dict[str, Any]]:
    content = base64.b64encode(file.content).decode()
    # A voice note has no caption, so audio with text goes as a document.
    if file.media_type.startswith("audio/") and not caption:
        return "message/sendWhatsAppAudio", {"audio": content}
    fields = {
        "mediatype": _MEDIA_KINDS.get(file.media_type, "document"),
        "media": content,
        "mimetype": file.media_type,
        "fileName": file.upload[0],
        "caption": caption,
    }
    return "message/sendMedia", present(fields)
