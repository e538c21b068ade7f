import pytest
from django.db import connection, connections


@pytest.fixture
def other(db):
    other = connections.create_connection("default")
    other.ensure_connection()
    yield other
    other.close()


def test_idle_connection_is_usable_until_the_server_ends_it(other):
    assert other.is_usable()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s, 10000)", [other.connection.info.backend_pid])
    assert not other.is_usable()
