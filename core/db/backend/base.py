"""Django's PostgreSQL backend, with a cheaper health check."""

import select

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def is_usable(self) -> bool:
        """Django asks this at the start of every request, and its own check is a trip to the server.

        An idle connection has nothing to read, unless the server has ended it or its keepalives have failed.
        """
        if self.connection is None or self.connection.closed:
            return False
        watcher = select.poll()
        watcher.register(self.connection.fileno(), select.POLLIN)
        return not watcher.poll(0) or super().is_usable()
