"""The guard on a design's size. Call it before the columns are made."""

from semifit import limits
from semifit.errors import DataError


def most_columns(rows: int) -> int:
    return min(limits.COLUMNS, limits.CELLS // max(rows, 1))


def check_width(columns: int, rows: int, what: str) -> None:
    if columns > limits.COLUMNS:
        raise DataError(f"{what} needs {columns:,} columns; the limit is {limits.COLUMNS:,}.")
    if columns > most_columns(rows):
        raise DataError(
            f"{what} needs {columns:,} columns on {rows:,} rows, or {8e-9 * columns * rows:.1f} GB "
            f"for each copy; the limit is {limits.CELLS:,} cells. Use fewer levels, terms or rows."
        )
