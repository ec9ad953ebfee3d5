PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# uv installs in seconds. --native-tls makes it trust the certificates that pip does.
INSTALL := $(BIN)/uv pip install --quiet --native-tls --python $(BIN)/python --constraint constraints.txt
# pip installs these, since it follows a machine's own settings to a build without CUDA.
TORCH := torch==2.13.0 captum==0.9.0

.PHONY: run quick test lint bench screenshots constraints

run: $(VENV)/.product
	$(BIN)/sidelight $(ARGS)

test: lint
	$(BIN)/python -m scripts.browser
	$(BIN)/python -m scripts.postgres
	$(BIN)/python -m scripts.proxies
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

quick: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not (browser or server or network or slow)" $(ARGS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.tools
	$(BIN)/python -m scripts.browser
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.anchor_quality
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.latency
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.page_changes
	$(BIN)/python -m benchmarks.tables
	$(BIN)/python -m benchmarks.own_data
	$(BIN)/python -m benchmarks.networks
	$(BIN)/python -m benchmarks.batch
	$(BIN)/python -m benchmarks.lessons
	$(BIN)/python -m benchmarks.sweep
	$(BIN)/python -m scripts.postgres
	$(BIN)/python -m benchmarks.study_load
	$(BIN)/python -m benchmarks.study_intervals

screenshots: $(VENV)/.tools
	$(BIN)/python -m scripts.browser
	$(BIN)/python -m scripts.screenshots

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --native-tls --universal --python-version 3.11 --no-header \
		--no-annotate requirements.txt --group dev --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sidelight needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.product: requirements.txt constraints.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable .
	@touch $@

$(VENV)/.tools: $(VENV)/.product
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile $(TORCH)
	$(INSTALL) --group dev
	@touch $@
