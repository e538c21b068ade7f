"""Loading rows by COPY."""

import json
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psycopg
from django.conf import settings
from django.db import models

PARTS = 2


def cell(value: Any) -> str:
    """For invented values, which have no tab, backslash or line break."""
    return r"\N" if value is None else json.dumps(value) if isinstance(value, dict) else str(value)


def array(values: Any) -> str:
    return "{" + ",".join(values) + "}"


class Table:
    """Rows wait in a file. Columns that are not named get the model's default."""

    def __init__(self, model: type[models.Model], columns: str) -> None:
        self.name, given = model._meta.db_table, columns.split()
        others = [
            each for each in model._meta.concrete_fields if each.column not in given and not each.primary_key
        ]
        self.columns = [*given, *(each.column for each in others)]
        self.ending = "".join("\t" + _default(each) for each in others) + "\n"
        self.parts = [tempfile.TemporaryFile("w+") for _ in range(PARTS)]  # noqa: SIM115 - closed once loaded
        self.rows = self.parts[0]

    def add(self, *values: Any) -> None:
        self.rows.write(
            "\t".join([each if type(each) is str else cell(each) for each in values]) + self.ending
        )

    def load(self) -> None:
        with (
            _connect() as database,
            _without_indexes(database, self.name),
            database.cursor().copy(
                f"COPY {self.name} ({', '.join(map(str, self.columns))}) FROM STDIN"
            ) as copy,
        ):
            for part in self.parts:
                with part:
                    part.seek(0)
                    while block := part.read(1 << 20):
                        copy.write(block)


def fill_and_load(tables: list[Table], add_rows: Callable[[int], None]) -> None:
    """`add_rows` runs once for each part, in a process of its own."""

    def fill(part: int) -> None:
        for table in tables:
            table.rows = table.parts[part]
        add_rows(part)
        for table in tables:
            table.rows.flush()

    processes = [
        multiprocessing.get_context("fork").Process(target=fill, args=[part]) for part in range(PARTS)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        assert process.exitcode == 0
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(Table.load, tables))
    _run("VACUUM ANALYZE")
    _run("CHECKPOINT")


@contextmanager
def _without_indexes(database: psycopg.Connection[Any], table: str) -> Iterator[None]:
    """Building them afterwards is several times quicker than keeping them up."""
    indexes = database.execute(
        "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s"
        " AND indexname NOT IN (SELECT conname FROM pg_constraint)",
        [table],
    ).fetchall()
    for name, _definition in indexes:
        database.execute(f"DROP INDEX {name}")
    yield
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(_run, [definition for _name, definition in indexes]))


def _run(statement: str) -> None:
    with _connect() as database:
        database.execute(statement)


def _connect() -> psycopg.Connection[Any]:
    # A replica's role skips the checks of foreign keys, so the tables load in any order.
    options = "-c session_replication_role=replica -c maintenance_work_mem=512MB"
    return psycopg.connect(settings.CONVERSAS_CONNINFO, autocommit=True, options=options)


def _default(field: "models.Field[Any, Any]") -> str:
    value = field.get_default()
    return (
        json.dumps(value)
        if isinstance(field, models.JSONField) and value is not None
        else "{}"
        if value == []
        else cell(value)
    )
