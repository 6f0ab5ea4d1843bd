"""Penalised splines on arrays: bases, the penalised solve, and REML."""
