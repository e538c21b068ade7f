from procrastinate.contrib.django import app

from accounts.locales import working_for
from core.jobs.queueing import KeepTrying
from widget import own_user_ids


@app.task(name="part_site_users", retry=KeepTrying())
def part_site_users(organization_id: str, channel_id: str) -> None:
    with working_for(organization_id):
        own_user_ids.part_site_users(channel_id)
