"""The fit that `gam` returns, with its inference, summary and plot."""
