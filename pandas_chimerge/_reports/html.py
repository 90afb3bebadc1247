"""Notebook displays. They use no scripts, and take their text colour from the page's theme."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from pandas_chimerge._reports import palette
from pandas_chimerge._reports.figures import bin_table, codes_to_show, strongest_first
from pandas_chimerge._reports.svg import share_strip, sparkline
from pandas_chimerge._reports.text import against, grouped, methods, notes, outline, plural, shorten
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._support.arrays import ratio
from pandas_chimerge._support.errors import listing

_TINY_SHARE = 0.01
_ROWS_BEFORE_FOLD = 50
_MOST_BINS_LISTED = 60

_STYLE = f"""<style>
.chimerge table {{border-collapse:collapse;margin:.4em 0;font-size:13px;color:inherit;
 table-layout:auto}}
div.chimerge table tbody tr:nth-child(n) {{background:none}}
div.chimerge table th, div.chimerge table td {{padding:3px 9px;text-align:right;border:0;
 white-space:nowrap;max-width:none;vertical-align:middle;font-variant-numeric:tabular-nums}}
div.chimerge table .text {{text-align:left}}
div.chimerge table .wrap {{white-space:normal;min-width:12em;max-width:26em;overflow-wrap:anywhere}}
.chimerge tbody tr {{border-top:1px solid #8883}}
.chimerge tbody tr.apart, .chimerge tfoot tr {{border-top:1px solid #888}}
.chimerge tfoot {{font-weight:bold}}
.chimerge .key {{white-space:nowrap;margin-right:.8em}}
.chimerge .quiet {{opacity:.75}}
.chimerge .flag {{background:{palette.CONTRAST}44;border-radius:3px;padding:1px 4px}}
div.chimerge p {{margin:.3em 0}}
.chimerge svg {{vertical-align:middle;max-width:none}}
</style>"""


def result_html(fitted: Sequence[FittedBins], skipped: Mapping[Hashable, str]) -> str:
    label, ranked = fitted[0].target, strongest_first(fitted)
    strength, title = ("cramers_v", "Cramér's V") if label.event is None else ("iv", "IV")
    strongest = ranked[0][1][strength]
    rows = [_column_row(bins, figures, strength, strongest) for bins, figures in ranked]
    picture = "class shares" if label.event is None else "event rate"
    header = _header(
        ["column"], ["bins", title, "missing", "smallest bin"], [picture, "cuts or groups"]
    )

    parts = [f"<p><b>ChiMerge</b>: {plural(len(fitted), 'column')} {_text(against(label))}</p>"]
    if label.event is None:
        parts.append(_legend(label.values))
    parts.append(_table(header, rows[:_ROWS_BEFORE_FOLD]))
    if rest := rows[_ROWS_BEFORE_FOLD:]:
        more = plural(len(rest), "weaker column")
        parts.append(f"<details><summary>{more}</summary>{_table(header, rest)}</details>")
    if n_tiny := sum(_is_tiny(figures["smallest_share"]) for _, figures in ranked):
        parts.append(_tiny_note(f"In {plural(n_tiny, 'column')}, a bin has"))
    parts.append(f'<p class="quiet">{_text(methods(fitted), 600)}</p>')
    for why, names in grouped(skipped).items():
        parts.append(
            f'<p class="quiet">Skipped {_text(listing(names, 10), 600)} ({_text(why)})</p>'
        )
    return _page(parts)


def binning_html(bins: FittedBins) -> str:
    table, label = bin_table(bins).drop(columns="includes", errors="ignore"), bins.target
    figures, codes = table.to_numpy(np.float64), codes_to_show(bins)
    n_classes = len(label.values)
    shares = ratio(sizes := bins.counted.ordinary_sizes(bins.rule), sizes.sum())
    peaks = np.fmax.reduce(np.abs(figures), axis=0)

    def row(at: int) -> str:
        code, (count, share, *rest) = codes[at], figures[at]
        name = _text(bins.rule.names[code], 90)
        if code < bins.rule.n_bins and _is_tiny(shares[code]):
            name = f'<span class="flag">{name}</span>'
        cells = [_count(count), _bar(share, peaks[1], _percent(share))]
        cells += map(_count, rest[:n_classes])
        if label.event is None:
            cells.append(f"<td>{share_strip(bins.counted.sums[code])}</td>")
        else:
            rate, woe, iv = rest[n_classes:]
            cells += [_bar(rate, peaks[-3], _percent(rate)), _bar(woe, peaks[-2], f"{woe:.3f}")]
            cells.append(f"<td>{iv:.3f}</td>")
        apart = ' class="apart"' if at == bins.rule.n_bins else ""
        return f'<tr{apart}><td class="text">{name}</td>{"".join(cells)}</tr>'

    half, hidden = _MOST_BINS_LISTED // 2, len(codes) - _MOST_BINS_LISTED
    if hidden <= 0:
        rows = list(map(row, range(len(codes))))
    else:
        omitted = f"{plural(hidden, 'more bin')}: see table()"
        gap = f'<tr><td class="text quiet" colspan="{len(table.columns) + 1}">{omitted}</td></tr>'
        rows = [*map(row, range(half)), gap, *map(row, range(half + hidden, len(codes)))]

    totals = bins.counted.sums.sum(axis=0)
    footer = [_count(totals.sum()), "<td>100%</td>", *map(_count, totals)]
    if label.event is None:
        headings = ["class shares"]
        footer.append(f"<td>{share_strip(totals)}</td>")
    else:
        headings = ["event rate", "WoE", "IV"]
        base_rate = _percent(totals[label.event] / totals.sum())
        footer += [f"<td>{base_rate}</td><td></td><td>{figures[:, -1].sum():.3f}</td>"]
    header = _header(["bin"], ["count", "share", *label.values, *headings], [])
    parts = [f"<p><b>{_text(bins.name, 90)}</b> {_text(against(label))}</p>"]
    if label.event is None:
        parts.append(_legend(label.values))
    parts.append(_table(header, rows, f'<tr><td class="text">Total</td>{"".join(footer)}</tr>'))
    parts += [f'<p class="quiet">{_text(note)}</p>' for note in notes(bins)]
    if any(map(_is_tiny, shares)):
        parts.append(_tiny_note("A marked bin has"))
    return _page(parts)


def _column_row(bins: FittedBins, figures: dict[str, Any], strength: str, strongest: float) -> str:
    smallest = _percent(figures["smallest_share"])
    if _is_tiny(figures["smallest_share"]):
        smallest = f'<span class="flag">{smallest}</span>'
    return (
        f'<tr><th class="text" title="{escape(str(bins.name))}">{_text(bins.name, 36)}</th>'
        f"<td>{figures['bins']:,}</td>"
        f"{_bar(figures[strength], strongest, f'{figures[strength]:.3f}')}"
        f"<td>{_percent(figures['missing_share']) if figures['missing_share'] else ''}</td>"
        f'<td>{smallest}</td><td class="text">{sparkline(bins)}</td>'
        f'<td class="text wrap quiet">{_text(outline(bins))}</td></tr>'
    )


def _legend(classes: Sequence[Any]) -> str:
    keys = [
        f'<span class="key"><span style="color:{colour}">■</span> {_text(name, 30)}</span>'
        for name, colour in zip(palette.colour_names(classes), palette.CLASSES, strict=False)
    ]
    return f"<p>{' '.join(keys)}</p>"


def _bar(value: float, longest: float, text: str) -> str:
    length = 100 * abs(value) / longest if longest > 0 and np.isfinite(value) else 0
    colour = palette.MAIN if value >= 0 else palette.CONTRAST
    fill = (
        f"linear-gradient(90deg,{colour}55 {length:.0f}%,transparent 0) 0 50%/100% 16px no-repeat"
    )
    return f'<td style="min-width:5em;background:{fill}">{text}</td>'


def _count(value: float) -> str:
    return f"<td>{value:,.{0 if value % 1 == 0 else 2}f}</td>"


def _percent(share: float) -> str:
    return "" if np.isnan(share) else "&lt;0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _is_tiny(share: float) -> bool:
    return share < _TINY_SHARE


def _tiny_note(subject: str) -> str:
    return (
        f'<p><span class="flag">Tiny bins</span> {subject} under {_TINY_SHARE:.0%} of the rows, '
        "and may be noise. To prevent that, fit with <code>min_frequency=0.05</code>.</p>"
    )


def _header(first: Iterable[Any], figures: Iterable[Any], last: Iterable[Any]) -> str:
    sides = [(first, ' class="text"'), (figures, ""), (last, ' class="text"')]
    return "".join(f"<th{side}>{_text(name, 24)}</th>" for names, side in sides for name in names)


def _table(header: str, rows: Iterable[str], footer: str = "") -> str:
    return (
        f"<table><thead><tr>{header}</tr></thead><tbody>{''.join(rows)}</tbody>"
        f"<tfoot>{footer}</tfoot></table>"
    )


def _page(parts: Iterable[str]) -> str:
    # The other two classes keep MathJax, in its versions 2 and 3, off text such as $x$.
    classes = "chimerge tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="overflow-x:auto">{_STYLE}{"".join(parts)}</div>'


def _text(value: object, most: int = 200) -> str:
    # A dollar sign in an element of its own starts no formula, whatever the page's settings.
    return escape(shorten(str(value), most)).replace("$", "<span>$</span>")
