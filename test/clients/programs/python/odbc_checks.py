import os
import sys
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import pyodbc

from checks import ALL, COUNT, ENDLESS, LOGIN, cancelling, check, name_of, show

pyodbc.pooling = False
VARIABLES = dict(
    Servername="PGHOST", Port="PGPORT", Database="PGDATABASE", UID="PGUSER", PWD="PGPASSWORD", SSLmode="PGSSLMODE"
)


def connected(**options):
    def decorate(function):
        def run():
            server = {key: os.environ.get(variable, "") for key, variable in VARIABLES.items()}
            with closing(pyodbc.connect(Driver=sys.argv[1], **server, **options)) as connection:
                function(connection)

        check(name_of(function), run)

    return decorate


@connected()
def login(c):
    show(c.execute(LOGIN))


@connected()
def every_type(c):
    rows = c.execute(ALL)
    show(rows.description)
    show(rows)


@connected()
def SQLTables(c):
    show(c.cursor().tables(tableType="TABLE,VIEW"))


@connected()
def SQLColumns(c):
    # The driver's own extra columns include the table's OID.
    show(row[:18] for row in c.cursor().columns(table="things", schema="public"))


@connected()
def keys_and_indexes(c):
    show(c.cursor().primaryKeys("things"))
    show(c.cursor().foreignKeys(table="things"))
    show(c.cursor().statistics("things"))
    print(c.getinfo(pyodbc.SQL_DBMS_NAME), c.getinfo(pyodbc.SQL_MAX_IDENTIFIER_LEN))


@connected()
def parameters(c):
    cursor = c.cursor()
    values = dict(name="thing-3", big=2**63 - 1, huge=Decimal(10000), ratio=0.125, blob=b"blob 4", at=datetime(2026, 3, 30, 12))
    for column, value in values.items():
        for _ in range(2):
            show(cursor.execute(f"{COUNT} WHERE {column} = ?", value))


@connected()
def an_error_leaves_the_transaction_usable(c):
    show(c.execute(COUNT))
    try:
        c.execute("SELECT missing FROM things")
    except pyodbc.Error as error:
        print(error.args[0])
    show(c.execute(COUNT))


@connected(UseDeclareFetch=1, Fetch=30)
def UseDeclareFetch_across_a_commit(c):
    first, second = c.execute(ALL), c.execute("SELECT id FROM things WHERE id > ? ORDER BY id DESC", 100)
    show(first.fetchmany(40))
    c.commit()
    show(second)
    first.skip(100)
    show(first)


@connected(UseDeclareFetch=1, autocommit=True)
def UseDeclareFetch_with_autocommit(c):
    show(c.execute(ALL))


@connected()
def cancel(c):
    cursor = c.cursor()
    try:
        with cancelling(cursor.cancel):
            cursor.execute(ENDLESS)
    except pyodbc.Error as error:
        print(error.args[0])
    show(c.execute(COUNT))
