"""The class of a formula with `ml()` terms."""
