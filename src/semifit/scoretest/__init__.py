"""The debiased score test: hunt, refine, test; its calibration; where the misfit lies."""
