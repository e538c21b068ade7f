"""For the few statements that every message runs. Django takes longer to write one than PostgreSQL does to run it."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import connection, connections
from django.db.backends.postgresql.base import ServerBindingCursor
from django.db.models import Model, QuerySet
from django.db.models.sql import Query
from django_scopes import scopes_disabled

M = TypeVar("M", bound=Model)


@contextmanager
def planned_once() -> Iterator[None]:
    """Statements in the block are prepared on the server. Only for lookups by key, whose plan suits any value."""
    connection.ensure_connection()
    driver = connection.connection
    usual, driver.cursor_factory = driver.cursor_factory, ServerBindingCursor
    try:
        yield
    finally:
        driver.cursor_factory = usual


def precompiled(build: Callable[..., QuerySet[M]]) -> Callable[..., list[M]]:
    """Runs `build` once, on placeholders, and after that only swaps them for the arguments.

    So `build` takes only strings or lists of them, must not branch on them, and has to filter by organization itself.
    """
    placeholders = [f"\0{name}" for name in inspect.signature(build).parameters]

    @functools.cache
    def compiled() -> tuple[QuerySet[M], Any, str, Any]:
        with scopes_disabled():  # The first caller's tenant must not stay in the statement.
            rows = build(*placeholders)
        compiler = rows.query.get_compiler(rows.db)
        sql, parameters = compiler.as_sql()
        return rows, compiler, sql, parameters

    @functools.wraps(build)
    def run(*arguments: str | list[str]) -> list[M]:
        rows, compiler, sql, parameters = compiled()
        given = dict(zip(placeholders, arguments, strict=True))
        filled = [given.get(each, each) if isinstance(each, str) else each for each in parameters]
        compiler = copy.copy(compiler)
        compiler.connection, compiler.as_sql = connections[rows.db], lambda: (sql, filled)
        query: Any = Query(rows.model)
        query.get_compiler = lambda using: compiler
        with planned_once():
            return list(QuerySet(rows.model, query))

    return run


def insert_row(row: Model) -> None:
    """With no signals, and leaving a key that the database makes unread."""
    names, values = _columns(row, with_key=row.pk is not None)
    _execute(f"INSERT INTO {row._meta.db_table} ({names}) VALUES ({', '.join(['%s'] * len(values))})", values)
    row._state.adding, row._state.db = False, connection.alias


def update_row(row: Model) -> None:
    """Every column, with no signals."""
    names, values = _columns(row, with_key=False)
    _execute(
        f"UPDATE {row._meta.db_table} SET ({names}) = ({', '.join(['%s'] * len(values))}) WHERE id = %s",
        [*values, row.pk],
    )


def _columns(row: Model, *, with_key: bool) -> tuple[str, list[Any]]:
    database = connections[connection.alias]
    fields = [field for field in row._meta.concrete_fields if with_key or not field.primary_key]
    values = [field.get_db_prep_save(field.pre_save(row, row._state.adding), database) for field in fields]
    return ", ".join(f'"{field.column}"' for field in fields), values


def _execute(sql: str, values: list[Any]) -> None:
    with planned_once(), connection.cursor() as cursor:
        cursor.execute(sql, values)
