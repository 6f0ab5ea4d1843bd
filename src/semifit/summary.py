"""A report that prints as text and shows in a notebook as HTML."""

import textwrap
from dataclasses import dataclass
from html import escape

_WIDTH = 79


@dataclass(frozen=True, repr=False)
class Summary:
    """A title over sections of (label, text) rows."""

    title: str
    sections: tuple[tuple[tuple[str, str], ...], ...]

    def as_text(self) -> str:
        indent = 2 + max(len(label) for section in self.sections for label, _ in section)
        wrapper = textwrap.TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False)
        wrapper.subsequent_indent = " " * indent
        blocks = [
            "\n".join(wrapper.fill(label.ljust(indent) + text) for label, text in section)
            for section in self.sections
        ]
        return "\n".join(
            [self.title, "=" * _WIDTH, f"\n{'-' * _WIDTH}\n".join(blocks), "=" * _WIDTH]
        )

    def as_html(self) -> str:
        style = 'style="text-align: left; vertical-align: top; padding: 0.15em 0.6em"'
        bodies = "".join(
            '<tbody style="border-top: 1px solid gray">'
            + "".join(
                f"<tr><th {style} nowrap>{escape(label)}</th><td {style}>{escape(text)}</td></tr>"
                for label, text in section
            )
            + "</tbody>"
            for section in self.sections
        )
        # The classes stop notebooks reading dollar signs in column names as TeX.
        return (
            '<table class="tex2jax_ignore mathjax_ignore" '
            'style="border-collapse: collapse; max-width: 50em">'
            f"<caption {style}><b>{escape(self.title)}</b></caption>{bodies}</table>"
        )

    __str__ = __repr__ = as_text
    _repr_html_ = as_html
