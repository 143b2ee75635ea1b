PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run demo test test-pretrained lint

run: $(VENV)/.run
	$(BIN)/labelsure serve $(ARGS)

demo: $(VENV)/.run
	$(BIN)/labelsure demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

test-pretrained: $(VENV)/.dev
	$(BIN)/pytest -m pretrained $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

$(VENV)/.run: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -e .
	touch $@

$(VENV)/.dev: $(VENV)/.run
	$(BIN)/pip install -e ".[dev]"
	touch $@
