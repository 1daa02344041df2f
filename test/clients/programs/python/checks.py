"""The form of the output is described in support/compare.ts."""

import os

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


def name_of(function):
    return function.__name__.replace("_", " ")


def show(rows):
    for row in rows:
        print(tuple(row))
    print("end")
