#!/bin/sh
# Install into .venv (or $VENV) if needed, then run the demo. Arguments go to `tcfdnet demo`.
set -eu
cd "$(dirname "$0")"
. ./setup.sh
tcfdnet demo "$@"
