from collections.abc import Iterable

from django.core.files.storage import default_storage
from django.db import transaction

from core.jobs import enqueue


def delete_stored(names: Iterable[str]) -> None:
    """As soon as the transaction commits. The job makes sure, should this process die first."""
    if doomed := sorted(filter(None, names)):
        enqueue("delete_files", names=doomed)
        transaction.on_commit(lambda: delete_now(doomed), robust=True)


def delete_now(names: list[str]) -> None:
    for name in names:
        default_storage.delete(name)
