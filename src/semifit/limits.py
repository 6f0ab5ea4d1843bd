"""Sizes past which input is refused, before any work that grows with them."""

FORMULA_CHARACTERS = 20_000
FORMULA_NESTING = 50
TERMS = 2_000
COLUMNS = 3_000
# Rows times columns of a design, which is dense.
CELLS = 300_000_000
ORDERED_LEVELS = 40
COVARIATES = 500
SPLITS = 10_000
SUBSAMPLES = 100_000
# Splits times subsamples: the statistics that are held at once.
RESAMPLED = 100_000_000
