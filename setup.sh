# Sourced by demo.sh and test.sh: make a virtual environment with tcfdnet in it, and put it on PATH.
VENV="${VENV:-$PWD/.venv}"
[ -d "$VENV" ] || python3 -m venv "$VENV"
PATH="$VENV/bin:$PATH"
stamp="$VENV/installed${EXTRAS:-}"
if ! cmp -s pyproject.toml "$stamp"; then
    # The release that the tests are run with.
    python -m pip install --quiet torch==2.13.0
    python -m pip install --quiet --editable ".${EXTRAS:-}"
    cp pyproject.toml "$stamp"
fi
