"""Where allauth departs from its defaults."""

from typing import Any

from allauth.account import views
from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from core import encryption
from core.errors import Conflict


class ClosedSignupAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """No "Signed in as…" notes: the page that follows says as much."""


class EncryptingMFAAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encryption.encrypt({"secret": text})

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)["secret"]


def password_reset(request: HttpRequest) -> HttpResponse:
    if not settings.CONVERSAS_SENDS_MAIL:
        raise Conflict(_("This installation sends no mail. Ask whoever runs it for a new password."))
    return views.password_reset(request)
