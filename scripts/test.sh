#!/usr/bin/env bash
# Install, then run every check. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
install "[test]"
cd "$root"
ruff check .
ruff format --check .
mypy
lint-imports
# Two workers of one thread each: most of the time goes on starting processes.
OMP_NUM_THREADS=1 pytest -n 2 --dist loadfile "$@"
