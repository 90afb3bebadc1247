"""Write to an engine, read back, fit, and run the query on that table: for each type of column."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from tests.exports.engines import assert_same_bins
from tests.samples import fit_all, step

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen in the fit", "ignore:.*looks numeric")

AT, KEYS = np.arange(20), range(21)
NEVER_MISSING = ["bool", "int8", "int16", "int32", "int64"]
TENTHS = AT / 10
WORDS = ["a", "A", "bb", "ccc"] * 5
UNITS = ["s", "ms", "us", "ns"]


def keyed(columns):
    """A frame of these twenty values and a missing one, where the dtype has such a thing."""
    frame = pd.DataFrame(columns)
    whole = [name for name, dtype in frame.dtypes.items() if str(dtype) in NEVER_MISSING]
    return frame.reindex(KEYS).assign(**frame[whole].reindex(KEYS, method="pad"), key=KEYS)


def finest_bins(frame, **options):
    """Give every value a bin of its own, so that any misreading moves a row."""
    per_column = {}
    for name, series in frame.drop(columns="key").items():
        values = series.dropna().drop_duplicates().tolist()
        has_order = series.dtype.kind in "iufmM" or isinstance(values[0], Decimal | dt.date)
        if has_order and not isinstance(series.dtype, pd.CategoricalDtype):
            per_column[name] = {"cuts": sorted(values)[1:]}
        else:
            per_column[name] = {"groups": [[value] for value in values]}
    label = (frame["key"] % 2).rename("y")
    return frame.chimerge.fit(label, columns=list(per_column), per_column=per_column, **options)


def only(engine, *dialects):
    if engine.dialect not in dialects:
        pytest.skip(f"{engine.dialect} has no such column")


def pandas_columns():
    hours = pd.date_range("1969-12-31 15:00", periods=20, freq="3601s")
    summer = pd.date_range("2021-03-13 20:00", periods=20, freq="3601s", tz="America/New_York")
    spans = pd.to_timedelta((AT - 5) * 40_000_001, "s")
    integers = ["int8", "int16", "int32", "int64", "Int64", "int32[pyarrow]"]
    floats = ["float32", "float64", "Float32", "Float64", "float[pyarrow]", "double[pyarrow]"]
    columns = {dtype: pd.Series(AT, dtype=dtype) for dtype in integers}
    columns |= {dtype: pd.Series(TENTHS).astype(dtype) for dtype in floats}
    columns |= {dtype: pd.Series(AT % 3 == 0, dtype=dtype) for dtype in ["bool", "boolean"]}
    columns |= {dtype: pd.Series(WORDS, dtype=dtype) for dtype in ["object", "string", "category"]}
    for unit in UNITS:
        fraction = pd.Timedelta({"s": "0s", "ms": "1ms"}.get(unit, "999999us"))
        columns[f"naive {unit}"] = pd.Series((hours + fraction).as_unit(unit))
        columns[f"zoned {unit}"] = pd.Series((summer + fraction).as_unit(unit))
        columns[f"span {unit}"] = pd.Series((spans + fraction).as_unit(unit))
        columns[f"arrow span {unit}"] = pd.Series(
            (spans + fraction).to_pytimedelta().tolist(), dtype=f"duration[{unit}][pyarrow]"
        )
    columns["date"] = pd.Series([dt.date(2020, 1, 1 + at) for at in range(20)])
    columns["arrow date"] = columns["date"].astype("date32[pyarrow]")
    columns["category of integers"] = pd.Series(AT, dtype="category")
    columns["category of doubles"] = pd.Series(AT / 3, dtype="category")
    return {f"{name} {at}": series for at, (name, series) in enumerate(columns.items())}


@pytest.mark.filterwarnings("ignore:The default date adapter")  # of sqlite3, from Python 3.12
@pytest.mark.parametrize("arrow", [False, True])  # apart: beside pyarrow, DuckDB cannot load NaT
def test_every_dtype_fitted_before_and_after_its_trip_through_the_engine(engine, arrow):
    columns = pandas_columns()
    frame = keyed({name: columns[name] for name in columns if ("arrow" in name) == arrow})
    if engine.dialect == "spark":  # which cannot load a NaN among categories that are integers
        frame = frame.fillna(dict.fromkeys(frame.filter(like="category of integers"), 0))
    engine.write(frame)
    assert_same_bins(engine, finest_bins(frame), frame)
    back = engine.read()
    if engine.dialect in ("sqlite", "postgres"):  # pandas wrote NaT as the lowest integer
        back = back.drop(columns=back.filter(like="span"))
    assert_same_bins(engine, finest_bins(back), back)


def engine_types(dialect):
    """Each type, with the text of twenty values."""
    days = [f"2020-01-{at + 1:02}" for at in AT]
    moments = [f"1969-12-31 23:59:{40 + at}.999999" for at in AT]
    types = dict.fromkeys(["SMALLINT", "INTEGER", "BIGINT"], AT)
    types |= dict.fromkeys(["REAL", "DECIMAL(5, 1)"], TENTHS)
    types |= {"DECIMAL(38, 18)": (AT * 1_234.57 + 0.07).round(2), "BOOLEAN": AT % 2 == 0}
    types |= dict.fromkeys(["CHAR(5)", "VARCHAR(5)"], WORDS) | {"DATE": days, "TIMESTAMP": moments}
    if dialect == "spark":
        spans = [f"{at * 400 - 800} 01:02:03.000004" for at in AT]
        return types | {"DOUBLE": TENTHS, "TIMESTAMP_NTZ": moments, "INTERVAL DAY TO SECOND": spans}
    types |= {"FLOAT8": TENTHS, "TIMESTAMPTZ": moments, "grade": WORDS}
    types["UUID"] = [UUID(int=0xABC << int(at)) for at in AT]
    types["TIME"] = [f"{at}:30:00.{at}" for at in AT]
    types["INTERVAL"] = [f"{at * 5 - 20} months {at % 3 - 1} days 1 microsecond" for at in AT]
    if dialect == "postgres":
        return types | {"NUMERIC": TENTHS, "MONEY": TENTHS, "rate": TENTHS}
    nanoseconds = [f"1969-12-31 23:59:59.999999{490 + at}" for at in AT]
    types |= {"TIMESTAMP_S": days, "TIMESTAMP_MS": days, "TIMESTAMP_NS": nanoseconds}
    return types | dict.fromkeys(["UTINYINT", "UBIGINT", "HUGEINT"], AT)


@pytest.fixture(scope="module")
def typed_engine(engine):
    only(engine, "duckdb", "postgres", "spark")
    if engine.dialect != "spark":
        engine.execute("CREATE TYPE grade AS ENUM ('a', 'A', 'bb', 'ccc')")
    if engine.dialect == "postgres":
        engine.execute("CREATE DOMAIN rate AS REAL")
    return engine


def create(engine, columns):
    """Make a table of these types and texts, with a row of NULL, and read it back."""
    names = [f"c{at}" for at in range(len(columns))]
    texts = [[f"'{value}'" for value in values] + ["NULL"] for values in columns.values()]
    lines = [f"({key}, {', '.join(row)})" for key, row in enumerate(zip(*texts, strict=True))]
    casts = [f"CAST({name} AS {kind}) AS {name}" for name, kind in zip(names, columns, strict=True)]
    engine.create(
        f"SELECT key, {', '.join(casts)} "
        f"FROM (VALUES {', '.join(lines)}) AS given (key, {', '.join(names)})"
    )
    return engine.read()


def test_every_type_of_the_engine(typed_engine):
    back = create(typed_engine, engine_types(typed_engine.dialect))
    assert_same_bins(typed_engine, finest_bins(back), back)


def test_every_type_of_the_engine_as_categories(typed_engine):
    types = engine_types(typed_engine.dialect)
    if typed_engine.dialect == "postgres":
        del types["INTERVAL"]  # which is refused
    back = create(typed_engine, types)
    back = back.astype(dict.fromkeys(back.columns.drop("key"), "category"))
    assert_same_bins(typed_engine, finest_bins(back), back)


@pytest.mark.parametrize(("fitted", "held"), [("float64", "float32"), ("float32", "float64")])
def test_a_float32_on_either_side_is_compared_at_that_width(engine, fitted, held):
    values = pd.Series([*TENTHS[:18], -999.9, 99_999_999])
    specials = [-999.9, 99_999_999]
    result = finest_bins(keyed({"x": values.astype(fitted)}), special_values=specials)
    frame = keyed({"x": values.astype(held)})
    engine.write(frame)
    # SQLite has only doubles, and so has what is read from it.
    assert_same_bins(engine, result, engine.read() if engine.dialect == "sqlite" else frame)


def test_iris_as_real(typed_engine, iris):
    back = create(typed_engine, {"REAL": iris["sepal_length"]})[:150]
    result = back.chimerge.fit(iris["species"], columns="c0", max_intervals=6)
    assert_same_bins(typed_engine, result, typed_engine.read())


def test_nan_is_missing_among_categories_that_are_numbers(typed_engine):
    kind = "FLOAT8" if typed_engine.dialect == "postgres" else "DOUBLE"
    back = create(typed_engine, {kind: [1, 2, 3, "NaN"]})
    known = finest_bins(keyed({"c0": pd.Series(AT % 3, dtype="category")}))
    ids = pd.DataFrame({"c0": pd.Categorical(range(100)), "y": [0, 1] * 50})
    for result in (known, fit_all(ids)):
        assert_same_bins(typed_engine, result, back)


def test_integer_categories_beyond_doubles_stay_apart(engine):
    frame = pd.DataFrame({"x": 2**62 + AT, "key": AT})
    engine.write(frame)
    assert_same_bins(engine, finest_bins(frame.astype({"x": "category"})), frame)


def test_decimals_fitted_exactly(typed_engine):
    values = [Decimal(int(at) * 1_234_567_891) / 10**10 for at in AT]
    create(typed_engine, {"DECIMAL(38, 18)": values})
    frame = keyed({"c0": values})
    for fitted in (frame, frame.astype({"c0": "category"})):
        assert_same_bins(typed_engine, finest_bins(fitted), frame)


def test_an_enum_may_lack_a_category(typed_engine):
    only(typed_engine, "duckdb", "postgres")
    back = create(typed_engine, {"grade": WORDS})
    assert_same_bins(typed_engine, finest_bins(keyed({"c0": [*WORDS[1:], "absent"]})), back)


def test_the_padding_of_a_char_column_is_no_part_of_its_text(typed_engine):
    create(typed_engine, {"CHAR(5)": WORDS})
    frame = keyed({"c0": WORDS})
    assert_same_bins(typed_engine, finest_bins(frame), frame)


def test_case_matters_whatever_the_collation(engine):
    only(engine, "sqlite", "duckdb")
    frame = keyed({"x": WORDS})
    engine.write(frame, "plain")
    engine.execute('DROP TABLE IF EXISTS "rows"')
    engine.execute('CREATE TABLE "rows" (x TEXT COLLATE NOCASE, key INTEGER)')
    engine.execute('INSERT INTO "rows" SELECT * FROM plain')
    assert_same_bins(engine, finest_bins(frame), frame)


def test_spark_refuses_a_collation_until_it_is_cast_away(engine):
    only(engine, "spark")
    back = create(engine, {"STRING": WORDS})
    result = finest_bins(back)
    engine.create("SELECT key, c0 COLLATE UTF8_LCASE AS c0 FROM `rows`")
    with pytest.raises(Exception, match="Column c0: it has a collation"):
        engine.connection.sql(result.to_sql("rows", dialect="spark")).collect()
    engine.create("SELECT key, CAST(c0 AS STRING) AS c0 FROM `rows`")
    assert_same_bins(engine, result, back)


def test_edges_beyond_the_range_of_nanoseconds(engine):
    far = [dt.datetime(1000, 1, 1), dt.datetime(2020, 1, 10), dt.datetime(9000, 1, 1)]
    frame = keyed({"x": pd.date_range("2020-01-01", periods=20).as_unit("us")})
    result = frame.chimerge.fit(
        frame["key"] % 2, columns="x", cuts=far, special_values=[dt.datetime(9999, 12, 31)]
    )
    frame["x"] = frame["x"].dt.as_unit("ns")
    engine.write(frame)
    assert_same_bins(engine, result, frame)


def test_cuts_between_microseconds(engine):
    start = pd.Timestamp("2020-01-01").as_unit("ns")
    result = finest_bins(keyed({"x": start + pd.to_timedelta(1_490 + AT, "ns")}))
    frame = keyed({"x": (start + pd.to_timedelta(AT, "us")).as_unit("us")})
    engine.write(frame)
    assert_same_bins(engine, result, frame)


def test_text_in_a_sqlite_column_of_numbers_or_dates_is_missing(engine):
    only(engine, "sqlite")
    days = pd.date_range("2020-01-01", periods=20)
    result = finest_bins(keyed({"x": TENTHS - 1, "day": days, "span": days - days[0]}))
    engine.create(
        "SELECT 0 key, '' x, '' day, '' span UNION ALL SELECT 1, 'NA', 'NA', 'NA' "
        "UNION ALL SELECT 2, '0.5', '2020-01-03T00:00', 0 UNION ALL SELECT 3, '1 or 2', NULL, NULL"
    )
    expected = pd.DataFrame({"x": [None, None, 0.5, None], "day": [None, None, days[2], None]})
    expected = expected.assign(span=expected["day"] - days[2], key=range(4))
    assert_same_bins(engine, result, expected)


def test_a_sqlite_column_may_mix_numbers_and_text(engine):
    only(engine, "sqlite")
    engine.create("SELECT 0 key, 1 x UNION ALL SELECT 1, 'NA' UNION ALL SELECT 2, 0.1")
    back = engine.read()
    assert_same_bins(engine, finest_bins(back), back)


@pytest.mark.parametrize("value", ["'03/01/2020'", "1577836800", "'2020-13-01'"])
def test_sqlite_refuses_a_date_that_it_cannot_read(engine, value):
    only(engine, "sqlite")
    engine.create(f"SELECT {value} x")
    query = fit_all(step(pd.date_range("2020", periods=20))).to_sql("rows", dialect="sqlite")
    with pytest.raises(Exception, match=r"Column x: not a date in ISO form: [012]"):
        engine.query(query)


def test_the_repeated_hour_needs_its_offset(engine):
    moments = pd.date_range("2021-11-07 04:00", periods=20, freq="10min", tz="UTC")
    frame = keyed({"x": moments.tz_convert("America/New_York")})
    engine.write(frame)
    if engine.dialect == "sqlite" and "-05:00" not in engine.read()["x"][19]:
        with pytest.raises(Exception, match="store the offset of: 2021"):
            assert_same_bins(engine, finest_bins(frame), frame)
    else:
        assert_same_bins(engine, finest_bins(frame), frame)
