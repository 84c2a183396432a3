# shellcheck shell=bash
# Sourced by quickstart.sh and test.sh: make .venv, install into it once, and put it on the PATH.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

install() { # the extras, such as [test]
    local venv="${XIAOYI_VENV:-$root/.venv}" python="${PYTHON:-python3}" pins=() stamp
    if [ ! -x "$venv/bin/pip" ]; then
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10) and "xiaoyi needs Python 3.10 or later; name one in PYTHON")'
        "$python" -m venv "$venv"
    fi
    export PATH="$venv/bin:$PATH"
    stamp="$venv/installed$1-$(cat "$root/requirements.txt" "$root/pyproject.toml" | cksum | cut -d' ' -f1)"
    if [ ! -e "$stamp" ]; then
        if python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            pins=(-r "$root/requirements.txt")
        fi
        echo "installing into $venv" >&2
        # Compiling every module of torch and the rest would double the wait.
        pip install --no-compile --quiet --disable-pip-version-check ${pins[@]+"${pins[@]}"} -e "$root$1"
        touch "$stamp"
    fi
}
