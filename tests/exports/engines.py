"""Real SQL engines behind one call: load a frame as `table`, run a query, and get its rows."""

import os
import sqlite3
import warnings
from contextlib import closing, contextmanager

import duckdb
import pandas as pd
import pyarrow as pa


def to_arrow(frame):
    """Floats keep their NaN, as distinct from null, and categoricals become their values."""
    columns = {}
    for name, series in frame.items():
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object)
        columns[name] = pa.array(series, from_pandas=series.dtype not in ("float32", "float64"))
    return pa.table(columns)


@contextmanager
def sqlite():
    def run(frame, table, query):
        with closing(sqlite3.connect(":memory:")) as connection:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "the 'timedelta' type is not supported")
                frame.to_sql(table, connection, index=False)
            return connection.execute(query).fetchall()

    yield run


@contextmanager
def duck():
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Kolkata'")

        def run(frame, table, query):
            return connection.register(table, to_arrow(frame)).execute(query).fetchall()

        yield run


@contextmanager
def postgres():
    import psycopg
    from psycopg.sql import SQL, Identifier

    def type_name(kind):
        if pa.types.is_timestamp(kind):
            return "timestamptz" if kind.tz else "timestamp"
        names = {"double": "float8", "float": "float4", "int64": "int8", "bool": "bool"}
        names |= {"date32": "date", "duration": "interval", "decimal128": "numeric"}
        return names.get(str(kind).replace("(", "[").partition("[")[0], "text")

    with psycopg.connect(os.environ["CHIMERGE_POSTGRES"], client_encoding="utf8") as connection:

        def run(frame, table, query):
            rows, name = to_arrow(frame), Identifier(table)
            fields = [
                SQL("{} " + type_name(f.type)).format(Identifier(f.name)) for f in rows.schema
            ]
            with connection.transaction(force_rollback=True), connection.cursor() as cursor:
                cursor.execute("SET LOCAL TimeZone = 'Asia/Kolkata'; SET LOCAL jit = off")
                cursor.execute(SQL("CREATE TEMP TABLE {} ({})").format(name, SQL(",").join(fields)))
                with cursor.copy(SQL("COPY {} FROM STDIN").format(name)) as copy:
                    for row in zip(*rows.to_pydict().values(), strict=True):
                        copy.write_row(row)
                return cursor.execute(query).fetchall()

        yield run


def spark_session():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    builder.config("spark.sql.shuffle.partitions", 2)
    return builder.config("spark.sql.session.timeZone", "Asia/Kolkata").getOrCreate()


@contextmanager
def spark():
    session = spark_session()

    def run(frame, table, query):
        view = "`" + table.replace("`", "``") + "`"
        session.createDataFrame(to_arrow(frame)).createOrReplaceTempView(view)
        return [tuple(row) for row in session.sql(query).collect()]

    yield run


ENGINES = {"sqlite": sqlite, "duckdb": duck, "postgres": postgres, "spark": spark}
