#!/bin/sh
# Usage: ensure_venv.sh PYTHON FOLDER. Leaves in FOLDER a virtual environment of that Python.
set -eu
wanted=$1 venv=$2

identify() {
    "$1" -c 'import os, sys; print(os.path.realpath(sys._base_executable))' 2>/dev/null
}

# In the clone, pyenv's shims follow .python-version, and fail if that Python is missing or another
# is named. The user's own default, and then the named version, are tried next.
python=$(identify "$wanted" || (cd / && identify "$wanted") ||
    (export PYENV_VERSION="${wanted#python}" && identify "$wanted")) || python=false
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 14))'; then
    echo "semifit needs Python 3.14 or later, and \`$wanted\` is older or missing." \
        "Name another, as in \`make test PYTHON=python3.15\`." >&2
    exit 1
fi

if [ -f "$venv/pyvenv.cfg" ]; then
    if [ "$(identify "$venv/bin/python")" = "$python" ] && [ -x "$venv/bin/pip" ]; then exit 0; fi
    echo "Rebuilding $venv, which is incomplete or of another Python, with $("$python" -V)."
    exec "$python" -m venv --clear "$venv"
fi
echo "Creating $venv with $("$python" -V)."
exec "$python" -m venv "$venv"
