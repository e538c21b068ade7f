from procrastinate.contrib.django import app

from accounts import submissions


@app.periodic(cron="37 * * * *")
@app.task(name="drop_old_submissions")
def drop_old_submissions(timestamp: int) -> None:
    submissions.drop_old_submissions()
