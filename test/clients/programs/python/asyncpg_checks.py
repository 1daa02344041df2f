import asyncio
import io
from datetime import datetime, timezone
from decimal import Decimal
from ipaddress import ip_network

import asyncpg

from checks import ALL, COUNT, ENDLESS, LOGIN, check, name_of, show


def connected(function):
    async def run():
        connection = await asyncpg.connect()
        try:
            await function(connection)
        finally:
            await connection.close()

    check(name_of(function), lambda: asyncio.run(run()))


@connected
async def login(c):
    show(await c.fetch(LOGIN))


@connected
async def every_type(c):
    show(await c.fetch(ALL))


@connected
async def prepared_statement(c):
    statement = await c.prepare(
        "SELECT * FROM things WHERE id = ANY ($1) OR at > $2 OR huge = $3 OR address << $4 OR blob = $5 ORDER BY id"
    )
    show(statement.get_parameters())
    show(statement.get_attributes())
    since = datetime(2026, 3, 30, 9, tzinfo=timezone.utc)
    for ids in ([2, 3], [], None):
        show(await statement.fetch(ids, since, Decimal(2**64 - 1), ip_network("192.0.2.16/30"), b"blob 99"))
        print(statement.get_statusmsg())


@connected
async def cursors(c):
    async with c.transaction(isolation="repeatable_read", readonly=True):
        show([row async for row in c.cursor(ALL)])
        cursor = await c.cursor("SELECT id, at FROM things WHERE id > $1 ORDER BY id", 10)
        show(await cursor.fetch(3))
        print(await cursor.forward(100))
        show([await cursor.fetchrow()])
        print(await cursor.forward(1000))


@connected
async def many_at_once(c):
    show(await c.fetchmany("SELECT name, at FROM things WHERE id = $1", [(n,) for n in range(20)]))


@connected
async def copy(c):
    for form in ("text", "csv", "binary"):
        output = io.BytesIO()
        print(await c.copy_from_query("SELECT * FROM things WHERE id < $1 ORDER BY id", 9, output=output, format=form))
        print(output.getvalue())
    output = io.BytesIO()
    print(await c.copy_from_table("things", columns=["id", "at"], output=output))
    print(sorted(output.getvalue().splitlines()))


@connected
async def types_that_need_a_lookup(c):
    show(await c.fetch("SELECT t, int4range(id, id + 1), ARRAY[at - nanos] FROM things t WHERE id = 5"))


@connected
async def timeout(c):
    try:
        await c.fetch(ENDLESS, timeout=1)
    except TimeoutError:
        show(await c.fetch(COUNT))


async def pool_reset():
    async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
        for _ in range(2):
            async with pool.acquire() as c:
                print(await c.fetchval("SHOW TimeZone"))
                await c.execute(f"SET TIME ZONE 'Asia/Tokyo'; DECLARE held CURSOR WITH HOLD FOR {ALL}")
                show(await c.fetch("SELECT at::text FROM things WHERE id = $1", 1))


check("pool reset", lambda: asyncio.run(pool_reset()))
