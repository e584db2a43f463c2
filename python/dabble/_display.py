"""The parts of an answer, as text for a terminal and as HTML for a notebook. Nothing in them can run."""

from __future__ import annotations

import base64
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from ._text import visible

if TYPE_CHECKING:
    import pyarrow

SHOWN_ROWS = 20
SHOWN_COLUMNS = 30
CELL_CHARACTERS = 80


class Part(NamedTuple):
    text: str
    html: str


def text(parts: list[Part]) -> str:
    return visible("\n\n".join(part.text for part in parts))


def html(parts: list[Part]) -> str:
    # Without these classes, a notebook would typeset whatever is between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{visible("".join(part.html for part in parts))}</div>'


def prose(words: str, style: str = "") -> Part:
    return Part(words, f'<p style="white-space: pre-wrap; {style}">{escape(words)}</p>')


def remark(words: str) -> Part:
    return prose(words, "opacity: 0.75")


def warning(words: str) -> Part:
    return prose(f"Warning: {words}", "border-left: 3px solid #d97706; padding-left: 0.6em")


def code(source: str) -> Part:
    return Part(source, f'<pre style="white-space: pre-wrap"><code>{escape(source)}</code></pre>')


def picture(title: str, svg: str) -> Part:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return Part(f"(A chart: {title})", f'<img alt="{escape(title)}" style="max-width: 100%" src="{source}">')


def table(rows: pyarrow.Table) -> Part:
    names = rows.column_names[:SHOWN_COLUMNS]
    first = rows.slice(0, SHOWN_ROWS).columns[:SHOWN_COLUMNS]
    cells = [[cell(column[at]) for column in first] for at in range(min(rows.num_rows, SHOWN_ROWS))]
    widths = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
    lines = ["  ".join(map(str.rjust, line, widths)) for line in [names, *cells]]
    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    body = "".join("<tr>" + "".join(f"<td>{escape(value)}</td>" for value in line) + "</tr>" for line in cells)
    size = remark(", ".join([share(len(cells), rows.num_rows, "row"), share(len(names), rows.num_columns, "column")]))
    return Part(
        "\n".join([*lines, f"({size.text})"]),
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{size.html}",
    )


def share(shown: int, total: int, thing: str) -> str:
    whole = f"{total:,} {thing}{'' if total == 1 else 's'}"
    return whole if shown == total else f"the first {shown} of {whole}"


def cell(scalar: pyarrow.Scalar) -> str:
    from pyarrow.types import is_temporal

    try:
        value = scalar.as_py()
    except (OverflowError, ValueError):
        # Python's own dates and times have a narrower range, and no nanoseconds.
        value = scalar.cast("string").as_py() if is_temporal(scalar.type) else "(cannot be shown)"
    # Fifteen digits leave out the noise of binary arithmetic.
    written = "NULL" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
    written = written.replace("\n", "\\n")
    return written if len(written) <= CELL_CHARACTERS else written[: CELL_CHARACTERS - 1] + "…"
