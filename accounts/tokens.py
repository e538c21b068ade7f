import hashlib
import secrets

from django.utils import timezone
from django_scopes import scopes_disabled

from accounts.models import Agent, ApiToken, Organization


def create_token(
    *, organization: Organization, name: str, role: str, agent: Agent | None = None
) -> tuple[ApiToken, str]:
    """Returns the secret too: only its hash is kept."""
    secret = "cvs_" + secrets.token_urlsafe(32)
    token = ApiToken.objects.create(
        organization=organization, name=name, role=role, agent=agent, secret_hash=hash_secret(secret)
    )
    return token, secret


def revoke_token(token: ApiToken) -> None:
    ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


def find_token(secret: bytes) -> ApiToken | None:
    with scopes_disabled():  # The token is what names the tenant.
        live = ApiToken.objects.filter(revoked_at=None).select_related("organization")
        return live.filter(secret_hash=hash_secret(secret.decode("latin-1"))).first()


def hash_secret(secret: str) -> str:
    # The secret is 256 random bits, so a fast hash is as safe as a slow one.
    return hashlib.sha256(secret.encode()).hexdigest()
