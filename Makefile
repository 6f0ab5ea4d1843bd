PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
RENV ?= .renv
IN_RENV = micromamba run --prefix $(abspath $(RENV))

.PHONY: demo test test-r lint

demo: $(VENV)/.installed
	$(BIN)/python vignettes/wage.py

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest

test-r: $(RENV)/.installed
	$(IN_RENV) python -m pytest tests/r docs/r.md

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(RENV)/.installed: environment.yml pyproject.toml
	@command -v micromamba >/dev/null || { echo "make test-r needs micromamba on the PATH." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(RENV)) --file environment.yml
	$(IN_RENV) python -m pip install --quiet --editable . pytest hypothesis
	touch $@
