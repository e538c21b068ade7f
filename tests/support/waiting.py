"""What a member sees of who is waiting."""

from datetime import timedelta

from django.utils import timezone

from tests.support import clock
from tests.support.business import ok
from tests.support.jobs import run_jobs, run_periodic


def minutes_ago(minutes):
    return (timezone.now() - timedelta(minutes=minutes)).isoformat()


def read(shop, thread):
    return ok(shop.api.get(f"/api/conversations/{thread}"))


def is_awaiting(shop, thread):
    return thread in [each["id"] for each in shop.threads(state="open", awaitingReply="true")]


def alerts_of(shop, user=None):
    return [each["body"] for each in ok(shop.browser(user).get("/inbox/news?alerts"))["alerts"]]


def let_time_pass(**span):
    run_jobs()
    clock.advance(**span)
    run_periodic("wake_conversations")
