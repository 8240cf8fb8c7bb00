# Needs only Python 3.11+ and make. Everything is installed into $(VENV), at the versions in requirements.lock.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock

.PHONY: demo serve test lint bench lock

demo: $(VENV)/.base ## Find a broken replica and a short partition
	@$(BIN)/samewise demo

serve: $(VENV)/.server ## The same in the team server
	@$(BIN)/samewise demo --serve

test: $(VENV)/.all
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.all ## Other suites: make bench SUITE=databases
	$(BIN)/python -m bench.$(or $(SUITE),parquet) $(ARGS)

lock: $(BIN)/uv ## Add ARGS=--upgrade to move to newer versions
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file requirements.lock $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv

$(VENV)/.base: pyproject.toml requirements.lock | $(BIN)/uv
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.server: pyproject.toml requirements.lock | $(BIN)/uv
	@$(INSTALL) --editable '.[server]'
	@touch $@

$(VENV)/.all: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[all]' --group dev
	@touch $@
