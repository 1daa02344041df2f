"""Reads every row of each query on standard input, and prints how many there were."""

import os
import sys

import psycopg
import pyodbc

odbc_driver, way = sys.argv[1:]
in_steps = way.endswith("-cursor")

if way.startswith("odbc"):
    variables = dict(Servername="PGHOST", Port="PGPORT", Database="PGDATABASE", UID="PGUSER", PWD="PGPASSWORD")
    server = {key: os.environ.get(variable, "") for key, variable in variables.items()}
    connection = pyodbc.connect(Driver=odbc_driver, UseDeclareFetch=int(in_steps), **server)
    new_cursor = connection.cursor
else:
    connection = psycopg.connect(autocommit=not in_steps)
    new_cursor = lambda: connection.cursor("reader" if in_steps else "")

for line in sys.stdin:
    cursor = new_cursor()
    cursor.execute(line)
    count = sum(1 for _ in cursor)
    cursor.close()
    connection.commit()
    print(count, flush=True)
