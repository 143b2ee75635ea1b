PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run demo test test-pretrained test-browser test-label-studio test-integration lint

run: $(VENV)/.run
	$(BIN)/labelsure serve $(ARGS)

demo: $(VENV)/.run
	$(BIN)/labelsure demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

test-pretrained: $(VENV)/.dev
	$(BIN)/pytest -m pretrained $(ARGS)

test-browser: $(VENV)/.dev
	$(BIN)/pytest -m browser $(ARGS)

test-label-studio: $(VENV)/.dev $(VENV)-label-studio/.installed
	LABEL_STUDIO_COMMAND=$(abspath $(VENV))-label-studio/bin/label-studio \
		$(BIN)/pytest -m label_studio $(ARGS)

test-integration: export S3_SERVER_COMMAND = $(abspath $(VENV))-s3/bin/moto_server
test-integration: $(VENV)/.dev $(VENV)-s3/.installed
	$(BIN)/pytest --team
	$(BIN)/pytest -m integration $(ARGS)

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

$(VENV)-label-studio/.installed:
	$(PYTHON) -m venv $(VENV)-label-studio
	$(VENV)-label-studio/bin/pip install "label-studio>=1.23,<1.24"
	touch $@

# Apart, because moto and s3fs want different versions of botocore.
$(VENV)-s3/.installed:
	$(PYTHON) -m venv $(VENV)-s3
	$(VENV)-s3/bin/pip install "moto[s3]" flask flask-cors
	touch $@
