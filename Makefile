PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --no-compile --constraint constraints.txt
# Compiling every installed module takes a minute. Python compiles and keeps the few that are used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-scripts test-python lint chromium gpu test-arm test-versions

run: .venv/.app
	$(BIN)/rest-demo serve $(ARGS)

test:
	$(MAKE) -j4 lint test-scripts test-python

test-scripts: node_modules/.package-lock.json
	npm test --silent

# Two workers with a thread each. The browser's tests are the longest, so they start at once.
test-python: .venv/.dev node_modules/.package-lock.json chromium
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

# On a machine with a GPU, whose own Python has torch and transformers. It installs nothing.
gpu:
	$(PYTHON) -m scripts.platforms.gpu_report $(ARGS)

test-arm: $(BIN)/python
	scripts/platforms/test_arm.sh

test-versions:
	PYTHON=$(PYTHON) scripts/platforms/test_versions.sh $(ARGS)

lint: .venv/.dev node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	npm run --silent lint

# Debian's Chromium, where there is none and it can be installed. Or else `test` takes Playwright's.
chromium:
	@command -v chromium >/dev/null \
	  || { [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ] && apt-get update -qq \
	       && apt-get install -qq -y --no-install-recommends chromium fonts-dejavu-core >/dev/null; } \
	  || true

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.app

node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || { echo "Checking the page's scripts needs Node.js 20 or newer."; exit 1; }
	npm ci --no-audit --no-fund
