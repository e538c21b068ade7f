from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection


def together(*actions):
    """Starts the actions at the same instant, each on its own thread, and returns their results."""
    start = Barrier(len(actions))

    def run(action):
        start.wait()
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))
