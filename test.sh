#!/bin/sh
# Install into .venv (or $VENV) if needed, then run the linters and the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")"
EXTRAS="[dev]"
. ./setup.sh
ruff format --check .
ruff check .
lint-imports --no-cache
mypy
pytest -q -n auto "$@"
