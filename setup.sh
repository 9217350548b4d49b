# Sourced by demo.sh and test.sh: make a virtual environment with tcfdnet in it, and put it on PATH.
VENV="${VENV:-$PWD/.venv}"
[ -d "$VENV" ] || "python$(cat .python-version)" -m venv "$VENV"
PATH="$VENV/bin:$PATH"
stamp="$VENV/installed${EXTRAS:-}"
if ! cmp -s pyproject.toml "$stamp"; then
    python -m pip install --quiet --editable ".${EXTRAS:-}"
    cp pyproject.toml "$stamp"
fi
