"""Query conditions that Django does not have."""

from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, Lookup, Q, QuerySet


class EqualsAny(Lookup):
    lookup_name = "equals_any"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        left, left_params = compiler.compile(self.lhs)
        right, right_params = compiler.compile(self.rhs)
        return f"{left} = ANY({right})", (*left_params, *right_params)


def among(field: str, values: QuerySet[Any, Any]) -> Q:
    """As `IN`, but through an array, which PostgreSQL must work out first."""
    return Q(EqualsAny(F(field), ArraySubquery(values)))
