"""Local polynomial regression, by least squares and with an outrigger."""
