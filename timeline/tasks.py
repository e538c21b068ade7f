from procrastinate.contrib.django import app

from timeline import files


@app.periodic(cron="27 3 * * *")
@app.task(name="drop_unused_uploads")
def drop_unused_uploads(timestamp: int) -> None:
    files.drop_unused_uploads()
