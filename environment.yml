# Python with R, for `make test-r` and for anyone who uses engine="mgcv" or hunter="grf".
name: semifit
channels:
  - conda-forge
dependencies:
  - python=3.14  # conda-forge has no rpy2 for 3.15
  - pip
  - rpy2>=3.6
  - r-mgcv>=1.9
  - r-grf>=2.3
  # Only the tests use these.
  - r-geepack
  - r-mass
  - r-survey
