from datetime import datetime, timezone
from decimal import Decimal
from ipaddress import ip_address

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool

from checks import ALL, COUNT, ENDLESS, LOGIN, cancelling, check, name_of, show


def connected(function):
    def run():
        with psycopg.connect() as connection:
            function(connection)

    check(name_of(function), run)


@connected
def login(c):
    show(c.execute(LOGIN))


@connected
def every_type_as_text(c):
    rows = c.execute(ALL)
    show(rows.description)
    show(rows)


@connected
def every_type_in_binary(c):
    c.execute("SET TIME ZONE 'Europe/Berlin'")
    show(c.execute(ALL, binary=True))


@connected
def parameters_as_text_and_in_binary(c):
    values = {
        "name": "thing-3",
        "big": 2**63 - 1,
        "small": -99,
        "huge": Decimal(2**64 - 1),
        "ratio": 0.125,
        "flag": True,
        "blob": b"blob 4",
        "address": ip_address("2001:db8::1"),
        "at": datetime(2026, 3, 30, 12, tzinfo=timezone.utc),
        "parts": Jsonb([{"size": 5}]),
    }
    for column, value in values.items():
        for placeholder in ("%t", "%b"):
            show(c.execute(f"{COUNT} WHERE {column} = {placeholder}", [value]))
            if column != "name":
                show(c.execute(f"{COUNT} WHERE {column} = ANY ({placeholder})", [[value, None]]))


@connected
def statements_prepared_and_evicted(c):
    c.prepared_max = 2
    for column in ("name", "at", "big", "name"):
        for run in range(8):
            show(c.execute(f"SELECT {column} FROM things WHERE id = %s", [run]))
    c.rollback()
    show(c.execute(COUNT))


@connected
def server_cursor(c):
    for binary in (False, True):
        with c.cursor("things", binary=binary) as cursor:
            show(cursor.execute("SELECT * FROM things WHERE id > %s ORDER BY id", [1]))


@connected
def scrolling_cursor_held_past_commit(c):
    with c.cursor("held", scrollable=True, withhold=True) as cursor:
        show(cursor.execute(ALL).fetchmany(2))
        c.commit()
        cursor.scroll(200)
        show(cursor.fetchmany(2))
        cursor.scroll(0, mode="absolute")
        show(cursor.fetchmany(1))


@connected
def closing_a_cursor_declared_elsewhere(c):
    c.execute(f"DECLARE other CURSOR FOR {ALL}")
    c.cursor("other").close()
    show(c.execute("SELECT name FROM pg_cursors WHERE name = 'other'"))


@connected
def pipeline(c):
    with c.pipeline():
        cursors = [c.execute("SELECT * FROM things WHERE id = %s", [n]) for n in range(20)]
    for cursor in cursors:
        show(cursor)
    try:
        with c.pipeline():
            c.execute("SELECT 1 / (id - %s) FROM things", [7])
            c.execute(COUNT)
    except psycopg.Error as error:
        print(error.sqlstate, c.info.transaction_status.name)
    c.rollback()
    show(c.execute(COUNT))


@connected
def copy(c):
    for options in ("FORMAT text", "FORMAT csv, HEADER", "FORMAT binary"):
        with c.cursor().copy(f"COPY ({ALL}) TO STDOUT ({options})") as blocks:
            for block in blocks:
                print(bytes(block))


@connected
def streaming(c):
    show(c.cursor().stream(ALL, size=16))


@connected
def nested_transactions(c):
    with c.transaction():
        try:
            with c.transaction():
                c.execute("SELECT 'é', missing FROM things")
        except psycopg.Error as error:
            print(error.sqlstate, error.diag.statement_position, error.diag.message_primary)
        show(c.execute(COUNT))


@connected
def type_lookup(c):
    info = TypeInfo.fetch(c, "inet")
    print(info.oid, info.array_oid, TypeInfo.fetch(c, "hstore"))


@connected
def cancel(c):
    try:
        with cancelling(c.cancel_safe):
            c.execute(ENDLESS)
    except psycopg.Error as error:
        print(error.sqlstate)
    c.rollback()
    show(c.execute(COUNT))


def pool():
    with ConnectionPool(min_size=1, check=ConnectionPool.check_connection, open=True) as connections:
        for _ in range(2):
            with connections.connection() as c:
                show(c.execute(COUNT))


check("pool", pool)
