"""Email: in by IMAP, a raw webhook, Postmark or Mailgun; out by SMTP."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from anymail.exceptions import AnymailWebhookValidationFailure
from anymail.webhooks.base import AnymailBasicAuthMixin
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from channels_app.adapters import base
from channels_app.adapters.config_fields import GeneratedSecret, HeaderValue
from channels_app.adapters.mail import mime
from channels_app.adapters.mail.imap import select_folders
from channels_app.adapters.mail.payloads import email_to_canonical, own_message_id
from channels_app.adapters.mail.sending import send_mail
from channels_app.adapters.mail.servers import imap_session, smtp_session
from channels_app.adapters.mail.services import raw_mail, service_view
from channels_app.adapters.mailbox import Folder
from channels_app.canonical import Event
from core import limits
from core.api.fields import Choice, Count, Text
from core.errors import Invalid
from crm.identifiers import Identifier, IdentifierType

# Marks a service's request that could not be made into a mail.
_UNREAD = b"\r\nUnread: "


class SmtpSerializer(serializers.Serializer):
    host = serializers.RegexField(r"^[\w.:-]{1,253}\Z", label=_("Host"))
    port = Count(label=_("Port"), min_value=1, max_value=65535, default=587)
    security = Choice(
        ["tls", "starttls", "none"],
        label=_("Security"),
        required=False,
        help_text=_("By default, as the port suggests."),
    )
    username = HeaderValue(label=_("User name"), required=False)
    password = HeaderValue(label=_("Password"), required=False)

    def validate(self, server: dict[str, Any]) -> dict[str, Any]:
        return {"security": "tls" if server["port"] in (465, 993) else "starttls", **server}


class ImapSerializer(SmtpSerializer):
    port = Count(label=_("Port"), min_value=1, max_value=65535, default=993)
    username = HeaderValue(label=_("User name"))
    password = HeaderValue(label=_("Password"))
    folder = Text(label=_("Folder"), max_length=200, default="INBOX")
    sentFolder = Text(
        label=_("Sent folder"), max_length=200, required=False, help_text=_("Found by itself if left empty.")
    )
    since = serializers.DateField(label=_("Bring in history from"), required=False)

    def validate_since(self, day: Any) -> str:
        if day.year < 1980:
            raise serializers.ValidationError(gettext("Give a day after 1980."))
        return day.isoformat()


class EspSerializer(serializers.Serializer):
    name = Choice(["postmark", "mailgun"], label=_("Service"))
    signingKey = HeaderValue(label=_("Mailgun's webhook signing key"), required=False)

    def validate(self, esp: dict[str, Any]) -> dict[str, Any]:
        if esp["name"] == "mailgun" and "signingKey" not in esp:
            raise serializers.ValidationError(
                {"signingKey": gettext("Mailgun needs its webhook signing key.")}
            )
        return esp


class FormSender(Text):
    def __init__(self) -> None:
        super().__init__(max_length=254)

    def to_internal_value(self, data: Any) -> str:
        sender = super().to_internal_value(data).lower()
        if not re.fullmatch(r"[^\s@<>,;]*@[\w-]+(\.[\w-]+)+", sender):
            raise serializers.ValidationError(gettext("Give an email address, or @ and a domain."))
        return sender


class EmailConfigSerializer(serializers.Serializer):
    address = serializers.EmailField(label=_("Email address"))
    authservId = Text(
        label=_("Your receiving server's name"),
        max_length=253,
        required=False,
        help_text=_("As it stands in Authentication-Results, such as mx.google.com."),
    )
    formSenders = serializers.ListField(
        child=FormSender(),
        max_length=50,
        required=False,
        label=_("Addresses that web forms send from"),
        help_text=_(
            "One to a line, or @example.com for a domain. Only for a form whose mail is not filed under its Reply-To."
        ),
    )
    webhookSecret = GeneratedSecret(label=_("Webhook secret"))
    imap = ImapSerializer(label=_("Receiving by IMAP"), required=False)
    smtp = SmtpSerializer(label=_("Sending by SMTP"), required=False)
    esp = EspSerializer(label=_("Receiving through a service"), required=False)

    def validate_address(self, address: str) -> str:
        if not address.isascii():
            raise serializers.ValidationError(gettext("Give the domain in its ASCII form."))
        return address.lower()


class EmailAdapter(base.Adapter):
    label = _("Email")
    description = _("A mailbox by IMAP and SMTP, or Postmark or Mailgun.")
    config_serializer = EmailConfigSerializer
    credential_keys = frozenset({"webhookSecret", "imap.password", "smtp.password", "esp.signingKey"})
    polled_with = "imap"
    capabilities = base.Capabilities(
        address_types=(IdentifierType.EMAIL,),
        text_characters=limits.TEXT_CHARACTERS,
        files_per_message=20,
        # Encoding adds a third, which makes the 25 MB that most servers take.
        file_bytes=18 * 10**6,
        name_prefix="",
        is_mail=True,
    )

    def capabilities_for(self, settings: base.Config, to: Identifier | None) -> base.Capabilities | None:
        return self.capabilities if settings.get("smtp") else None

    def own_address(self, settings: base.Config) -> Identifier:
        return Identifier(IdentifierType.EMAIL, settings["address"])

    def verify(self, config: base.Config, request: HttpRequest, read_body: Callable[[], bytes]) -> bool:
        if base.SECRET_HEADER in request.headers or not config.get("esp"):
            return base.has_secret(request, config)
        view = service_view(config)
        try:
            AnymailBasicAuthMixin.validate_request(view, request)
            read_body()
            view.run_validators(request)
        except (AnymailWebhookValidationFailure, UnicodeError, TypeError):
            return False
        return True

    def storable(self, config: base.Config, request: HttpRequest) -> bytes:
        """Every way in ends in raw mail."""
        if base.SECRET_HEADER in request.headers:
            return request.body
        try:
            return raw_mail(config, request)
        except Exception:
            return _UNREAD + request.body

    def to_canonical(self, body: bytes, channel_id: str, settings: base.Config) -> list[Event]:
        if body.startswith(_UNREAD):
            raise ValueError(gettext("The service's request could not be read. Have it send raw mail."))
        if not mime.parse(body[:65536]).keys():
            raise Invalid("The body is not a mail.")
        return email_to_canonical(body, channel_id, settings)

    def addresses_in(self, body: bytes) -> Iterable[Identifier]:
        """Of a bounce, a receipt or our own mail's copy."""
        top = mime.parse(body[:65536])
        found = [
            address
            for name in ("From", "To", "X-Failed-Recipients")
            for _name, address in mime.addresses(top, name)[:1]
        ]
        found += re.findall(r"Final-Recipient: ?rfc822; ?(\S{1,320})", mime.decode(body[:65536]))
        return [Identifier(IdentifierType.EMAIL, address) for address in found]

    def send(self, config: base.Config, message: base.OutgoingMessage) -> base.Receipt:
        return send_mail(config, message)

    def planned_external_id(self, message_id: str, channel_id: str, own_address: str) -> str:
        return own_message_id(message_id, channel_id, own_address)

    @contextmanager
    def open_folders(self, config: base.Config, created_at: datetime) -> Iterator[Iterable[Folder]]:
        with imap_session(config["imap"]) as client:
            yield select_folders(client, config["imap"], created_at)

    def connect(self, config: base.Config, webhook_url: str, *, replace: bool) -> str:
        if smtp := config.get("smtp"):
            with smtp_session(smtp):
                pass
        if imap := config.get("imap"):
            with imap_session(imap) as client:
                client.select_folder(imap["folder"], readonly=True)
        return "open" if imap else "manual"
