"""The form of the output is described in support/compare.ts."""

import os
import threading
from contextlib import contextmanager

ALL = "SELECT * FROM things ORDER BY id"
COUNT = "SELECT count(*) FROM things"
LOGIN = "SELECT current_user, count(*) FROM things"
ENDLESS = os.environ["ENDLESS_QUERY"]


def check(name, run):
    if os.environ.get("CHECK", name) != name:
        return
    print("##", name, flush=True)
    try:
        run()
    except Exception as error:
        print("!!", repr(error))


@contextmanager
def cancelling(cancel):
    """Cancels every second until the block ends, since a cancel that comes before its statement does nothing."""
    ended = threading.Event()

    def press():
        while not ended.wait(1):
            cancel()

    thread = threading.Thread(target=press)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def name_of(function):
    return function.__name__.replace("_", " ")


def show(rows):
    for row in rows:
        print(tuple(row))
    print("end")
