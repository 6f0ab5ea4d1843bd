"""A report that prints as text and shows in a notebook as HTML."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH = 79
_MOST_LISTED = 12
_CELL = "vertical-align: top; padding: 0.15em 0.6em; text-align"


@dataclass(frozen=True)
class Grid:
    """A table whose first column names its rows."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    def as_text(self) -> str:
        lines = (self.header, *self.rows)
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            name.ljust(first) + "".join(c.rjust(w + 2) for c, w in zip(cells, widths, strict=True))
            for name, *cells in lines
        )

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

    __str__ = __repr__ = as_text
    _repr_html_ = as_html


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
