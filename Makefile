PYTHON ?= python3
PEERS_PYTHON ?= python3.12
VENV := .venv
BIN := $(VENV)/bin
# uv installs in seconds. --native-tls makes it trust the certificates that pip does.
UV := $(BIN)/uv --quiet --native-tls
INSTALL := $(UV) pip install --python $(BIN)/python --constraint constraints.txt
# pip installs these, since it follows a machine's own settings to a build without CUDA.
TORCH := torch==2.13.0 captum==0.9.0

.PHONY: run quick test lint lowest wheels bench bench-peers screenshots constraints

run: $(VENV)/.product
	$(BIN)/sidelight $(ARGS)

# The browser's files are the slowest, and come first unless xdist reorders them.
test: lint
	$(BIN)/python -m scripts.browser
	$(BIN)/python -m scripts.postgres
	$(BIN)/python -m scripts.proxies
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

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
	$(BIN)/python -m benchmarks.outside
	$(BIN)/python -m benchmarks.sentences
	$(BIN)/python -m benchmarks.controls
	$(BIN)/python -m benchmarks.extremes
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
	@if command -v $(PEERS_PYTHON) >/dev/null; then $(MAKE) bench-peers; else \
		echo "Skipped shapiq, dice-ml and woodelf, which need $(PEERS_PYTHON) (see PEERS_PYTHON)."; fi

bench-peers: $(BIN)/uv
	$(UV) venv --allow-existing --python $(PEERS_PYTHON) $(VENV)/peers
	$(UV) pip install --python $(VENV)/peers --constraint constraints.txt --editable . --group peers
	$(VENV)/peers/bin/python -m benchmarks.shapley
	$(VENV)/peers/bin/python -m benchmarks.many_rows
	$(VENV)/peers/bin/python -m benchmarks.counterfactuals

# The product at the lowest versions that requirements.txt allows.
lowest: $(BIN)/uv
	$(UV) venv --clear --python $(PYTHON) $(VENV)/lowest
	$(UV) pip install --python $(VENV)/lowest --resolution lowest-direct --editable . --requirement requirements.txt
	$(VENV)/lowest/bin/python -m scripts.smoke

# Every pin has a wheel for each of these. Nothing is installed or run.
wheels: $(BIN)/uv
	for platform in x86_64-pc-windows-msvc x86_64-apple-darwin aarch64-apple-darwin aarch64-manylinux_2_28; do \
		for version in 3.11 3.12 3.13; do \
			MACOSX_DEPLOYMENT_TARGET=13.0 $(UV) pip compile --only-binary :all: --python-platform $$platform \
				--python-version $$version --constraint constraints.txt requirements.txt >/dev/null || exit 1; \
		done; \
	done

screenshots: $(VENV)/.tools
	$(BIN)/python -m scripts.browser
	$(BIN)/python -m scripts.screenshots

constraints: $(BIN)/uv
	$(UV) pip compile --universal --python-version 3.11 --no-header \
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
