from contextlib import contextmanager

from django.db import connection


@contextmanager
def recorded_statements():
    """The SQL that runs inside the block. Django's own capture loses the text of a statement once it is prepared."""
    statements = []

    def record(execute, sql, *arguments):
        statements.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(record):
        yield statements
