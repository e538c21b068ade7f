from django.db.models import QuerySet
from django_scopes import scope

from accounts.models import Agent
from core.precompiled import precompiled


def test_first_callers_tenant_and_values_do_not_stay_in_the_statement(shop, rival):
    @precompiled
    def named(organization_id, name) -> QuerySet[Agent]:
        return Agent.objects.filter(organization=organization_id, name=name).select_related("organization")

    for business in (shop, rival) * 3:
        with scope(organization=business.id):
            assert [(each, each.organization) for each in named(business.id, "Support")] == [
                (business.agent, business.organization)
            ]
            assert named(business.id, "' OR true --") == []
