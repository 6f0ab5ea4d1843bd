"""A report that prints as text, shows in a notebook as HTML, and goes into a paper as LaTeX."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

_WIDTH = 79
_MOST_LISTED = 12
_LATEX = {ord(sign): f"\\{sign}" for sign in "#$%&_{}"} | {
    ord(sign): f"\\text{name}{{}}"
    for sign, name in zip(
        "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
    )
}
_CELL = "vertical-align: top; padding: 0.15em 0.6em; text-align"


@dataclass(frozen=True)
class Grid:
    """A table whose first column names its rows."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    def as_text(self) -> str:
        plain = dict.fromkeys(("table_dec_above", "table_dec_below", "header_dec_below"), None)
        return str(_table(self.rows, self.header).as_text(colsep="  ", header_align="r", **plain))

    def as_html(self) -> str:
        def line(tag: str, name: str, *cells: str) -> str:
            rest = "".join(f'<{tag} style="{_CELL}: right">{escape(c)}</{tag}>' for c in cells)
            return f'<tr><th style="{_CELL}: left">{escape(name)}</th>{rest}</tr>'

        body = line("th", *self.header) + "".join(line("td", *row) for row in self.rows)
        return f'<tr><td colspan="2" style="padding: 0"><table>{body}</table></td></tr>'


type Section = tuple[tuple[str, str], ...] | Grid


@dataclass(frozen=True, repr=False)
class Summary:
    """A title over sections, each a grid or (label, text) rows."""

    title: str
    sections: tuple[Section, ...]

    def as_text(self) -> str:
        pairs = [row for each in self.sections if not isinstance(each, Grid) for row in each]
        indent = 2 + max(len(label) for label, _ in pairs)
        wrapper = textwrap.TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False)
        wrapper.subsequent_indent = " " * indent
        blocks = [
            section.as_text()
            if isinstance(section, Grid)
            else "\n".join(wrapper.fill(label.ljust(indent) + text) for label, text in section)
            for section in self.sections
        ]
        return "\n".join(
            [self.title, "=" * _WIDTH, f"\n{'-' * _WIDTH}\n".join(blocks), "=" * _WIDTH]
        )

    def as_html(self) -> str:
        style = f'style="{_CELL}: left"'

        def rows(section: Section) -> str:
            if isinstance(section, Grid):
                return section.as_html()
            return "".join(
                f"<tr><th {style} nowrap>{escape(label)}</th><td {style}>{escape(text)}</td></tr>"
                for label, text in section
            )

        bodies = "".join(
            f'<tbody style="border-top: 1px solid gray">{rows(each)}</tbody>'
            for each in self.sections
        )
        # The classes stop notebooks reading dollar signs in column names as TeX.
        return (
            '<table class="tex2jax_ignore mathjax_ignore" '
            'style="border-collapse: collapse; max-width: 50em">'
            f"<caption {style}><b>{escape(self.title)}</b></caption>{bodies}</table>"
        )

    def as_latex(self) -> str:
        """A tabular for each section. The document needs the booktabs package."""
        tables = [rf"\textbf{{{self.title.translate(_LATEX)}}}"]
        for section in self.sections:
            if isinstance(section, Grid):
                header, *rows = _escaped([section.header, *section.rows])
                table, align = _table(rows, header), ["r"]
            else:
                table, align = _table(_escaped(section)), [r"p{0.75\linewidth}"]
            style: dict[str, Any] = {"data_aligns": align, "header_align": "r", "replacements": {}}
            tables.append(table.as_latex_tabular(center=False, **style))
        return "\n\n".join([r"\begin{center}", *tables, r"\end{center}"])

    __str__ = __repr__ = as_text
    _repr_html_ = as_html


def _escaped(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [[cell.translate(_LATEX) for cell in row] for row in rows]


def _table(rows: Sequence[Sequence[str]], header: Sequence[str] = ()) -> Any:
    """The first column names the rows. statsmodels is slow to import, so that waits until here."""
    from statsmodels.iolib.table import SimpleTable

    return SimpleTable([row[1:] for row in rows], header[1:] or None, [row[0] for row in rows])


def listed(items: Sequence[str]) -> str:
    """'a, b and c', cut short when there are many."""
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def crossed(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes))


def some_of(items: Sequence[str]) -> str:
    """What a joint test's rejection points to."""
    return "at least one of " * (len(items) > 1) + listed(items)


def decision(pvalue: float) -> str:
    if pvalue > 0.05:
        return "is not rejected at 5%"
    return f"is rejected at {'1%' if pvalue <= 0.01 else '5%'}"
