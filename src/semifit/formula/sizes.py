"""The guard on a design's size. Call it before the columns are made."""

from semifit import limits
from semifit.errors import DataError


def most_columns(rows: int) -> int:
    return min(limits.COLUMNS, limits.CELLS // max(rows, 1))


def check_width(columns: int, rows: int, what: str, copies: int = 1) -> None:
    """`copies` is how many times more memory the columns take than those of a plain design."""
    if columns > limits.COLUMNS:
        raise DataError(f"{what} needs {columns:,} columns; the limit is {limits.COLUMNS:,}.")
    if columns * rows > (cells := limits.CELLS // copies):
        raise DataError(
            f"{what} needs {columns:,} columns on {rows:,} rows, or {8e-9 * columns * rows:.1f} GB "
            f"for each copy; the limit is {cells:,} cells. Use fewer levels, terms or rows."
        )
