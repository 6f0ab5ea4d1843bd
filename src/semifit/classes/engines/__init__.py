"""What fits a spline class: semifit's own solvers, mgcv or pygam."""
