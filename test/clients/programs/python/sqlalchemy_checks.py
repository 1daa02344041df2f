import pandas
import sqlalchemy as sa

from checks import ALL, LOGIN, check, name_of, show


def login(c):
    show(c.execute(sa.text(LOGIN)))


def listing(c):
    inspector = sa.inspect(c)
    print(inspector.default_schema_name, inspector.get_schema_names(), sorted(inspector.get_table_names()))
    print(inspector.get_view_names(), inspector.get_foreign_table_names(), inspector.get_materialized_view_names())
    print(inspector.has_table("things"), inspector.has_table("missing"))


def reflection(c):
    inspector = sa.inspect(c)
    show(column.items() for column in inspector.get_columns("things"))
    for part in ("pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints", "table_comment"):
        print(getattr(inspector, f"get_{part}")("things"))


def query_of_a_reflected_table(c):
    metadata = sa.MetaData()
    metadata.reflect(c)
    things = metadata.tables["things"].c
    query = sa.select(things.name, sa.func.count(), sa.func.max(things.at)).where(things.id.in_(range(40)))
    show(c.execute(query.group_by(things.name).order_by(things.name).limit(5).offset(1)))


def pandas_table(c):
    frame = pandas.read_sql_table("things", c).sort_values("id")
    show(frame.dtypes.items())
    show(frame.drop(columns="blob_list").itertuples(index=False))


def pandas_in_chunks(c):
    for frame in pandas.read_sql_query(sa.text(ALL), c.execution_options(stream_results=True), chunksize=100):
        print(frame[["id", "at", "ratio", "name_list"]].to_csv())


def run(engine, function):
    with engine.connect() as connection:
        function(connection)


for driver in ("psycopg", "psycopg2"):
    engine = sa.create_engine(f"postgresql+{driver}://", pool_pre_ping=True)
    for function in (login, listing, reflection, query_of_a_reflected_table, pandas_table, pandas_in_chunks):
        check(f"{name_of(function)} through {driver}", lambda: run(engine, function))
