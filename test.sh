#!/bin/sh
# Install into .venv (or $VENV) if needed, then run the linters and the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")"
EXTRAS="[dev]"
PINS="torch==2.13.0" # the release that the tests are run with
. ./setup.sh
ruff format --check .
ruff check .
lint-imports --no-cache
mypy
pytest -q -n auto "$@"
