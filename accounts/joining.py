"""The page behind an invitation's link."""

from django import forms
from django.conf import settings
from django.contrib.auth import login, password_validation
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django_scopes import scope

from accounts.invitations import accept, lock_invitation
from accounts.models import User
from accounts.pages import enter_organization, get_or_post
from core import limits
from core.errors import Forbidden


class NewUserForm(forms.Form):
    name = forms.CharField(label=_("Your name"), max_length=limits.NAME_CHARACTERS, required=False)
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        validators=[password_validation.validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


@get_or_post
@never_cache
@transaction.atomic
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = lock_invitation(secret)
    # The admin has seen this link, so it must never open an account that exists.
    user = User.objects.filter(email=invitation.email).first()
    if user and not request.user.is_authenticated:
        return redirect_to_login(request.path)
    if user and user != request.user:
        raise Forbidden(
            _("This invitation is for %(email)s. Sign out, and open it again.") % {"email": user.email}
        )

    form = (forms.Form if user else NewUserForm)(
        request.POST if request.method == "POST" else None, label_suffix=""
    )
    if not form.is_valid():
        return render(request, "account/join.html", {"form": form, "invitation": invitation})
    if user is None:
        user = User.objects.create_user(invitation.email, **form.cleaned_data)
        login(request, user, backend=settings.AUTHENTICATION_BACKENDS[0])
    with scope(organization=invitation.organization_id):
        accept(invitation, user)
    return enter_organization(invitation.organization_id)
