"""A report as one HTML page, which runs nothing and loads nothing."""

from collections.abc import Iterator, Mapping
from html import escape

from pandas_chimerge._reports import markup, palette
from pandas_chimerge._reports.chart import Chart
from pandas_chimerge._reports.markup import Markup, escaped, quiet, table_html
from pandas_chimerge._reports.report import Report, Section
from pandas_chimerge._reports.svg import chart_svg
from pandas_chimerge._reports.tables import Table
from pandas_chimerge._reports.text import encodable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = f"""
:root {{color-scheme:light dark}}
body {{font:14px/1.45 system-ui,sans-serif;max-width:84em;margin:2em auto;padding:0 1.5em;
 print-color-adjust:exact}}
h1, h2, h3, p {{overflow-wrap:anywhere}}
h1 {{font-size:22px;margin:0 0 .3em}}
h2 {{font-size:19px;margin:0}}
h3 {{font-size:14px;margin:1.4em 0 0;break-after:avoid}}
section {{border-top:2px solid {palette.MAIN};margin-top:2.5em;padding-top:.7em;break-before:page}}
a {{color:{palette.MAIN}}}
nav {{float:right}}
figure {{margin:1em 0;break-inside:avoid}}
svg {{max-width:100%;font-size:12px;fill:currentColor}}
code {{font:inherit;background:#8882;border-radius:3px;padding:0 4px;white-space:pre-wrap;
 display:inline-block;max-width:25em;margin:1px 0}}
.wide {{overflow-x:auto}}
{markup.STYLE}
div.chimerge table td:last-child {{max-width:60em}}
@media print {{nav {{display:none}} body {{margin:0}} .wide {{overflow:visible}}}}
"""


def page_html(report: Report) -> str:
    """Return the whole page: the overview, whose columns link to their sections, then those."""
    names, *figures = report.columns
    links = [
        Markup(f'<a href="#column-{at}">{escaped(name)}</a>')
        for at, name in enumerate(names.values)
    ]
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"/>',
        '<meta name="viewport" content="width=device-width, initial-scale=1"/>',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"/>',
        f"<title>{escape(encodable(report.title))}</title><style>{_STYLE}</style></head>",
        f'<body><div class="chimerge"><h1 id="overview">{escaped(report.title)}</h1>',
        *map(quiet, report.notes),
        *_tables({"Columns": [names._replace(values=links), *figures], **report.tables}),
    ]
    for at, section in enumerate(report.sections):
        parts += [f'<section id="column-{at}">', *_section(section), "</section>"]
    return "\n".join([*parts, "</div></body></html>\n"])


def _section(section: Section) -> Iterator[str]:
    yield f'<nav><a href="#overview">Overview</a></nav><h2>{escaped(section.name)}</h2>'
    yield from map(quiet, section.notes)
    yield _table(section.figures)
    yield _figure(section.chart)
    yield from _tables(section.tables)


def _figure(chart: Chart) -> str:
    has_classes = chart.wording.mean is None
    key = [
        (trace.name, palette.sample_colour(at, has_classes))
        for at, trace in enumerate(chart.traces)
    ]
    if has_classes:
        key += palette.class_colours(chart.wording.classes)
    note = quiet(chart.note) if chart.note else ""
    return f"<figure>{markup.legend(key)}{chart_svg(chart)}{note}</figure>"


def _tables(tables: Mapping[str, Table]) -> Iterator[str]:
    for heading, table in tables.items():
        yield f"<h3>{escaped(heading)}</h3>{_table(table)}"


def _table(table: Table) -> str:
    return f'<div class="wide">{table_html(table)}</div>'
