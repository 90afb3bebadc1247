import datetime as dt
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import pandas_chimerge as cm
from tests.exports.engines import ENGINES
from tests.samples import fit_all, mixed, step

SERVERS = [pytest.param(name, marks=pytest.mark.servers) for name in ("postgres", "spark")]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", *SERVERS])
def engine(request):
    with ENGINES[request.param]() as run:
        yield request.param, run


def around_cuts(frame, result):
    """The frame, and rows at each cut and at the nearest value either side of it."""
    parts = [frame]
    for name in result.bins:
        cuts, dtype = pd.Series(result[name].cuts), frame[name].dtype
        if cuts.empty:
            continue
        if dtype.kind in "mM":
            tick = pd.Timedelta(1, frame[name].dt.unit)
            near = pd.concat([cuts - tick, cuts, cuts + tick]).astype(dtype)
        else:
            at = cuts.to_numpy(dtype if dtype == "float32" else float)
            near = pd.Series(np.r_[np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)])
            near = near if dtype.kind == "f" else near.round().astype(dtype)
        parts.append(frame.iloc[[0] * len(near)].assign(**{name: near.array}))
    return pd.concat(parts, ignore_index=True)


def assert_same_bins(engine, result, frame, output="code", table="rows"):
    dialect, run = engine
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*unseen in the fit")
        expected = result.transform(frame, output)[list(result)]
        assert (
            cm.read_json(result.to_json()).transform(frame, output)[list(result)].equals(expected)
        )
    found = run(frame, table, result.to_sql(table, output, dialect))
    assert [list(row) for row in found] == expected.astype(object).to_numpy().tolist()


@pytest.mark.parametrize("output", ["code", "label", "woe"])
@pytest.mark.parametrize("options", [{}, {"missing": "merge", "cut_at": "midpoint"}])
def test_every_kind_of_column(engine, output, options):
    frame = mixed()
    specials = [-999, 0.7, np.inf, "O'Brien", frame["zoned"].dropna().iloc[0]]
    result = fit_all(frame, max_intervals=8, special_values=specials, **options)
    new = around_cuts(frame, result)
    new.loc[1:2, ["float", "huge"]] = [[np.inf, np.inf], [-np.inf, -np.inf]]
    new.loc[3, "text"] = "never seen"
    assert_same_bins(engine, result, new, output, table='my "rows"')


def test_the_credit_data(engine, credit):
    result = fit_all(credit, "Status", cut_at="midpoint")
    assert_same_bins(
        engine, result, around_cuts(credit.astype(dict.fromkeys(result.bins, float)), result)
    )


def test_cuts_of_any_size_are_read_back_to_the_last_bit(engine):
    random = np.random.default_rng(0)
    cuts = np.sort([*(random.normal(size=300) * 10.0 ** random.integers(-300, 300, 300)), 5e-324])
    frame = step().astype({"x": float})
    result = frame.chimerge.fit("y", cuts=cuts)
    assert_same_bins(engine, result, around_cuts(frame, result))


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([dt.date(2020, 1, 1 + at) for at in range(20)], object),
        ([dt.date(2020, 1, 1 + at) for at in range(20)], "category"),
        (pd.date_range("1969-12-31 23:59:50", periods=20, freq="s"), "category"),
        ([2**62 + at for at in range(20)], "category"),
        ([at / 10 for at in range(20)], "category"),
    ],
)
def test_dates_and_categories_that_are_not_text(engine, values, dtype):
    frame = step(values, dtype)
    plain = step(values, None) if dtype == "category" else frame
    if engine[0] == "sqlite" and isinstance(values[0], dt.date):
        plain = plain.assign(x=plain["x"].map(str))
        found = engine[1](plain, "rows", fit_all(frame).to_sql("rows", dialect="sqlite"))
        assert found == [(0,)] * 100 + [(1,)] * 100
    else:
        assert_same_bins(engine, fit_all(frame), plain)


def test_decimal_columns(engine):
    frame = step([Decimal(at * 1_234_567_891) / 10**10 for at in range(20)], object)
    result = frame.chimerge.fit("y", cuts=frame["x"].unique())
    assert_same_bins(engine, result, frame.astype(float) if engine[0] == "sqlite" else frame)


def test_cuts_between_microseconds(engine):
    start = pd.Timestamp("2020-01-01").as_unit("ns")
    frame = step(start + pd.to_timedelta(range(1_490, 1_510), "ns"))
    result = fit_all(frame)
    assert_same_bins(
        engine, result, step(start + pd.to_timedelta(range(20), "us"), "datetime64[us]")
    )
    if engine[0] == "duckdb":
        assert_same_bins(engine, result, frame)


def test_a_column_that_the_table_lacks_is_an_error(engine):
    dialect, run = engine
    query = step().chimerge.fit("y").to_sql("rows", dialect=dialect)
    with pytest.raises(Exception, match=r"\bx\b"):
        run(step().rename(columns={"x": "z"}), "rows", query)


def test_a_schema_and_bad_arguments():
    result = step().chimerge.fit("y")
    assert result.to_sql("risk.loans").endswith('FROM "risk"."loans"')
    for bad in ({"output": "interval"}, {"dialect": "oracle"}, {"table": ""}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            result.to_sql(**{"table": "loans"} | bad)


def test_names_that_the_engine_would_confuse_are_refused():
    with pytest.raises(ValueError, match="all called 'x'"):
        step().assign(X=1).chimerge.fit("y").to_sql("rows")
