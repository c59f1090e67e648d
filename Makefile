# Needs only Python 3.11 or later, pip and make. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --disable-pip-version-check

.PHONY: run ui test lint install docs constraints

run: .venv/installed
	$(BIN)/stockcast run $(ARGS)

ui: .venv/installed
	$(BIN)/stockcast ui $(ARGS)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python tools/reference.py

# Pins the newest versions that pyproject.toml allows, keeping those already pinned. Needs uv.
constraints:
	uv pip compile pyproject.toml --extra dev --universal --quiet \
		--python-version 3.11 --no-header --no-annotate --output-file constraints.txt

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Stockcast needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo 'Installing into .venv. This takes a few minutes, once.'
	$(INSTALL) --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed
