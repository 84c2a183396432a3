#!/usr/bin/env bash
# Install, train on the handbook, and serve the page. Arguments go to `xiaoyi demo`.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
install ""
exec xiaoyi demo "$@"
