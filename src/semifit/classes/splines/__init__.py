"""The class of a formula with parametric terms and smooths."""
