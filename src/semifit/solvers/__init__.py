"""Penalised least squares, IRLS and the choice of smoothness. Arrays only."""
