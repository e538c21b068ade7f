from collections.abc import Iterable
from typing import Any

from accounts.models import ApiToken, User


def name_actors(actors: Iterable[dict[str, Any]]) -> dict[str, str]:
    """Names by id. A channel has none: what its messages cause is nobody's decision."""
    kinds = {actor["id"]: actor["type"] for actor in actors}

    def ids(kind: str) -> list[str]:
        return [actor_id for actor_id in kinds if kinds[actor_id] == kind]

    return {
        **{command: command for command in ids("command")},
        **{user.pk: user.display_name for user in User.objects.filter(pk__in=ids("user"))},
        **{token.pk: token.name for token in ApiToken.objects.filter(pk__in=ids("token"))},
    }
