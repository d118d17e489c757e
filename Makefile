PYTHON ?= python3
LISTEN := $(if $(HOST),--host $(HOST)) $(if $(PORT),--port $(PORT))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: run demo test lint bench messages

run: .venv/has-app
	$(BIN)/nbf-rating serve $(LISTEN)

demo: .venv/has-app
	$(BIN)/nbf-rating demo $(LISTEN)

test: .venv/has-test
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/has-lint node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	node_modules/.bin/biome check --error-on-warnings
	node_modules/.bin/tsc --project tsconfig.json
	node_modules/.bin/tsc --project tsconfig.worker.json

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

messages: .venv/has-app
	$(BIN)/pybabel -q extract -F pyproject.toml --no-location --omit-header -o .venv/messages.pot app
	$(BIN)/pybabel -q update -i .venv/messages.pot -l nb -o app/locale/nb.po --no-wrap -N --ignore-obsolete \
		--ignore-pot-creation-date

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/has-app: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

# An extra of pyproject.toml: test, lint or bench.
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]' --no-compile
	@touch $@ .venv/has-app

# Only `make lint` needs Node.js, to check the site's scripts.
node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@
