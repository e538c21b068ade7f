"""SMS, MMS and WhatsApp through Twilio."""

import base64
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from django.conf import settings as hub
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from twilio.request_validator import RequestValidator

from channels_app.adapters import base, http
from channels_app.adapters.config_fields import HeaderValue, Word, other_base_url
from channels_app.adapters.reading import dig, list_at, text_at
from channels_app.adapters.twilio.errors import meaning_of
from channels_app.adapters.twilio.payloads import WHATSAPP, read_address, twilio_to_canonical
from channels_app.canonical import Event
from core.errors import Invalid
from core.formats.payloads import REDACTED, clean_text
from crm.identifiers import Identifier, IdentifierType

_API = "https://api.twilio.com"
# Without this, Twilio never repeats a webhook that we failed to store.
_WITH_RETRIES = "#rc=5&rp=all"
_SMS = base.Capabilities(
    address_types=(IdentifierType.PHONE,), text_characters=1600, files_per_message=10, file_bytes=5 * 10**6
)
_WHATSAPP = replace(
    _SMS,
    address_types=(IdentifierType.PHONE, IdentifierType.WHATSAPP_USER),
    files_per_message=1,
    file_bytes=16 * 10**6,
    has_window=True,
    name_prefix="*{name}:*\n",
    has_whatsapp_marks=True,
)


class TwilioConfigSerializer(serializers.Serializer):
    accountSid = Word(label=_("Account SID"))
    authToken = HeaderValue(label=_("Auth token"))
    address = serializers.RegexField(
        r"^(whatsapp:)?\+?[0-9A-Za-z ]{1,20}\Z",
        label=_("Number"),
        help_text=_("Such as +12025550100 for SMS, or whatsapp:+12025550100."),
    )
    baseUrl = other_base_url(_API)

    def validate_address(self, address: str) -> str:
        return address.replace(" ", "") if "+" in address else address


class TwilioAdapter(base.Adapter):
    label = _("Twilio")
    description = _("SMS, MMS or WhatsApp.")
    config_serializer = TwilioConfigSerializer
    shows_nicknames = True
    credential_keys = frozenset({"authToken"})
    takes_template_id = True
    capabilities = _SMS

    def capabilities_for(self, settings: base.Config, to: Identifier | None) -> base.Capabilities:
        return _WHATSAPP if _is_whatsapp(settings, to) else _SMS

    def own_address(self, settings: base.Config) -> Identifier | None:
        return read_address(settings["address"])

    def verify(self, config: base.Config, request: HttpRequest, read_body: Callable[[], bytes]) -> bool:
        if not (signature := request.headers.get("X-Twilio-Signature")):
            return False
        # Twilio signed the public address, which a proxy hides from the request.
        url = hub.CONVERSAS_PUBLIC_URL + request.get_full_path()
        return RequestValidator(config["authToken"]).validate(url, QueryDict(read_body()), signature)

    def answer(self, delivery_id: str) -> HttpResponse:
        return HttpResponse(
            "<Response/>", content_type="text/xml"
        )  # Plain text would be sent to the customer.

    def to_canonical(self, body: bytes, channel_id: str, settings: base.Config) -> list[Event]:
        if not (fields := _fields(body)):
            raise Invalid("The body is not a form.")
        return twilio_to_canonical(fields, channel_id)

    def addresses_in(self, body: bytes) -> Iterable[Identifier]:
        return filter(None, (read_address(_fields(body).get(name, "")) for name in ("From", "To")))

    def send(self, config: base.Config, message: base.OutgoingMessage) -> base.Receipt:
        to = message.to
        prefix = WHATSAPP if _is_whatsapp(config, to) else ""
        form: dict[str, Any] = {
            # WhatsApp knows some numbers only by their older form, which is the one that it gave us.
            "To": to.address
            if ":" in to.address.partition("@")[0] and "@" not in to.address
            else prefix + to.value,
            "From": prefix + config["address"].removeprefix(WHATSAPP),
            "StatusCallback": message.webhook_url + _WITH_RETRIES,
        }
        if template := message.template:
            variables = {str(number): value for number, value in enumerate(template["parameters"], 1)}
            form |= {"ContentSid": template["name"], "ContentVariables": json.dumps(variables)}
        else:
            _check_files(prefix, message)
            form |= {
                name: value
                for name, value in {"Body": message.text, "MediaUrl": [x.url for x in message.files]}.items()
                if value
            }
        if not (sid := text_at(_call(config, "POST", "/Messages.json", form=form), "sid")):
            raise base.OutcomeUnknown(
                gettext("The server answered without a message id. Check the base URL.")
            )
        return base.Receipt(sid)

    def fetch_media(self, config: base.Config, source: dict[str, Any]) -> base.File:
        url = source["url"]
        if url.startswith(f"{_API}/"):
            url = config["baseUrl"] + url.removeprefix(_API)
        return http.download(
            url, _authorization(config) if http.origin_of(url) == http.origin_of(config["baseUrl"]) else {}
        )

    def connect(self, config: base.Config, webhook_url: str, *, replace: bool) -> str:
        _call(config, "GET", ".json")
        if _is_whatsapp(config, None):
            return "manual"
        found = _call(
            config, "GET", f"/IncomingPhoneNumbers.json?{urlencode({'PhoneNumber': config['address']})}"
        )
        number = next(
            (
                x
                for x in list_at(found, "incoming_phone_numbers")
                if dig(x, "phone_number") == config["address"]
            ),
            None,
        )
        if number is None:
            return "manual"
        base.check_webhook_is_free(text_at(number, "sms_url"), webhook_url, replace=replace)
        form = {"SmsUrl": webhook_url + _WITH_RETRIES, "SmsMethod": "POST"}
        _call(
            config, "POST", f"/IncomingPhoneNumbers/{quote(text_at(number, 'sid'), safe='')}.json", form=form
        )
        return "open"


def _fields(body: bytes) -> dict[str, str]:
    return {clean_text(name): clean_text(value) for name, value in parse_qsl(body.decode(errors="replace"))}


def _is_whatsapp(settings: base.Config, to: Identifier | None) -> bool:
    return settings["address"].startswith(WHATSAPP) or bool(to and to.address.startswith(WHATSAPP))


def _check_files(prefix: str, message: base.OutgoingMessage) -> None:
    for file in message.files:
        is_picture = file.media_type in ("image/jpeg", "image/png", "image/gif")
        if len(file.content) > (5 * 10**6 if is_picture else _WHATSAPP.file_bytes if prefix else 500_000):
            raise base.Rejected(
                gettext("Twilio takes pictures of up to 5 MB, and by MMS other files of up to 500 KB.")
            )
    if prefix and message.text and any(not file.media_type.startswith("image/") for file in message.files):
        raise base.Rejected(
            gettext(
                "Twilio drops the text beside any WhatsApp file but a picture. Send them one after the other."
            )
        )


def _authorization(config: base.Config) -> dict[str, str]:
    return {
        "Authorization": "Basic "
        + base64.b64encode(f"{config['accountSid']}:{config['authToken']}".encode()).decode()
    }


def _call(config: base.Config, method: str, path: str, **options: Any) -> Any:
    url = f"{config['baseUrl']}/2010-04-01/Accounts/{config['accountSid']}{path}"
    answer = http.call(method, url, headers=_authorization(config), **options)
    body = answer.json()
    if 200 <= answer.status < 300:
        return body
    if meaning := meaning_of(str(dig(body, "code"))):
        raise base.Rejected(meaning)
    raise http.usual_error("Twilio", answer, text_at(body, "message").replace(config["authToken"], REDACTED))
