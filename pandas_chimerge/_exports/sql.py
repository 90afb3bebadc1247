"""The bin rule as a SELECT. `sql_dialects` has what differs between engines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from sqlglot import exp

from pandas_chimerge._exports.sql_dialects import DIALECTS, Dialect, Sql
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._rules.group_rule import GroupRule
from pandas_chimerge._rules.interval_rule import IntervalRule
from pandas_chimerge._support.checks import one_of
from pandas_chimerge._support.errors import naming


def to_sql(fitted: Sequence[FittedBins], table: str, output: str, dialect: str) -> str:
    one_of(Literal["code", "label", "woe", "mean"])("output", output)
    one_of(Literal["duckdb", "sqlite", "postgres", "spark"])("dialect", dialect)
    parts = table.split(".") if isinstance(table, str) else []
    if not (1 <= len(parts) <= 3 and all(parts)):
        raise ValueError(f"table must be a name such as 'loans' or 'risk.loans', not {table!r}.")

    spellings = Counter(
        str(b.name) if dialect == "postgres" else str(b.name).lower() for b in fitted
    )
    if clashes := [name for name, count in spellings.items() if count > 1]:
        raise ValueError(
            f"Several columns are all called {clashes[0]!r} in {dialect}; rename them, and refit."
        )

    name, schema, catalog = [*parts[::-1], "", ""][:3]
    selected = []
    for bins in fitted:
        # With the table's name on it, SQLite cannot take a misspelt column for a string.
        column = exp.column(str(bins.name), name, quoted=True)
        with naming(bins.name):
            case = _case(column, bins, output, DIALECTS[dialect])
        selected.append(exp.alias_(case, column.this.copy(), copy=False))
    source = exp.table_(name, schema, catalog, quoted=True)
    query = exp.Select(expressions=selected).from_(source, copy=False)
    return query.sql(dialect, copy=False, pretty=True)


def _case(column: Sql, bins: FittedBins, output: str, dialect: Dialect) -> Sql:
    rule = bins.rule

    def value(own_code: int) -> Sql:
        code = int(rule.destinations[own_code])
        if output in ("woe", "mean"):
            return dialect.double(float(bins.encoded(output)[code]))
        return dialect.constant(rule.names[code] if output == "label" else code)

    if isinstance(rule, IntervalRule):
        branches, otherwise = _interval_branches(column, rule, dialect), rule.n_bins - 1
    else:
        assert isinstance(rule, GroupRule)
        branches, otherwise = _group_branches(column, rule, dialect), rule.unseen_code
    ifs = [exp.If(this=condition, true=value(code)) for condition, code in branches]
    return exp.Case(ifs=ifs, default=value(otherwise))


def _interval_branches(
    column: Sql, rule: IntervalRule, dialect: Dialect
) -> Iterator[tuple[Sql, int]]:
    if rule.scale.is_time:
        scale = dialect.time_scale(rule.scale, rule.cuts + rule.specials)
        value = dialect.time_column(column, scale)
        yield dialect.is_missing_time(column, scale), rule.missing_code
    else:
        scale, value = rule.scale, dialect.as_double(column)
        yield dialect.is_null_or_nan(column), rule.missing_code

    def edge(at: float) -> Sql:
        return dialect.time(int(at), scale) if scale.is_time else dialect.double(at)

    for special, code in rule.specials_on(scale):
        yield exp.EQ(this=value.copy(), expression=edge(special)), code
    for code, cut in enumerate(rule.cuts_on(scale)):
        yield exp.LT(this=value.copy(), expression=edge(cut)), code


def _group_branches(column: Sql, rule: GroupRule, dialect: Dialect) -> Iterator[tuple[Sql, int]]:
    types = {type(category) for group in rule.members for category in group}
    has_floats = float in types and types <= {int, float}
    yield (
        dialect.is_null_or_nan(column) if has_floats else column.is_(exp.null()),
        rule.missing_code,
    )
    value = dialect.as_double(column) if has_floats else column
    for code, group in enumerate(rule.members):
        if group:
            constants = [dialect.constant(category) for category in group]
            yield exp.In(this=value.copy(), expressions=constants), code
