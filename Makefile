PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
RENV ?= .renv
IN_RENV = micromamba run --prefix $(abspath $(RENV))

VIGNETTES = $(patsubst %.py,build/pages/%.md,$(wildcard vignettes/*.py))

.PHONY: demo test test-r lint vignettes docs bench FORCE
.PRECIOUS: $(VENV)/.installed-%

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

vignettes: $(VIGNETTES)

docs: $(VIGNETTES)
	mkdir -p build/pages/data
	cp -r README.md CHANGELOG.md docs build/pages/
	cp data/README.md build/pages/data/
	$(BIN)/mkdocs build --strict --quiet

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks speed_by_size
	$(BIN)/python -m benchmarks overheads

build/pages/vignettes/%.md: vignettes/%.py $(shell find src -name '*.py') $(VENV)/.installed-docs
	$(BIN)/jupytext --quiet --to ipynb --output - $< | PATH=$(abspath $(BIN)):$$PATH $(BIN)/jupyter-nbconvert \
		--stdin --execute --to markdown --log-level WARN --output-dir $(@D) --output $*

# Always checked, so that an environment of another Python is rebuilt.
$(VENV)/pyvenv.cfg: FORCE
	@scripts/ensure_venv.sh "$(PYTHON)" "$(VENV)"

$(VENV)/.installed: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(RENV)/.installed: environment.yml pyproject.toml
	@command -v micromamba >/dev/null || { echo "make test-r needs micromamba on the PATH." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(RENV)) --file environment.yml
	$(IN_RENV) python -m pip install --quiet --editable ".[dev]"
	touch $@
