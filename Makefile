PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-systems quick clients test-windows lint benchmark

demo: $(VENV)/installed
	@$(BIN)/contexa demo

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m 'not systems and not clients'

# Claude Code, Codex, Gemini CLI, browsers and pgvector. `make test` has one test of each kind.
test-systems: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m 'systems and not clients'

quick: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow'

# The real OpenCode, pi, Copilot CLI and Qwen Code, which take a gigabyte to install.
clients: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m clients

# The quick tests, with Python for Windows under Wine.
test-windows: $(VENV)/installed-dev
	VENV=$(VENV) tools/test_under_wine.sh -m 'not slow'

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A plain install of its own, as a user would have, with the peers beside it. POSTGRES=URL adds that store's rows.
benchmark:
	$(PYTHON) -m venv $(VENV)-benchmark
	$(VENV)-benchmark/bin/pip install --quiet '.[postgres]' openai-agents langgraph-checkpoint-sqlite
	$(VENV)-benchmark/bin/python benchmarks/speed.py $(if $(POSTGRES),--postgres '$(POSTGRES)')

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Contexa needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/installed
