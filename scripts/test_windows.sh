#!/usr/bin/env bash
# Runs pytest, with the given arguments, as Windows code under Wine. It needs x86-64 Linux.
# The first run builds an environment in .venv-windows and changes nothing outside that folder.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$PWD/.venv-windows
root=$environment/python
host_python=${PYTHON:-python3}

# Wine's own C runtime lacks complex functions that NumPy calls, so Microsoft's, from conda-forge, goes first.
export WINEPREFIX=$environment/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
WINEPATH=Z:${root//\//\\}\\Library\\bin
export WINEPATH
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE PYTHONDONTWRITEBYTECODE

needs() {
    echo "test-windows needs $1" >&2
    exit 1
}

# pip would judge markers for this system, so those requirements are left out. colorama is Windows' own.
requirements() {
    "$host_python" -c '
import configparser
setup = configparser.ConfigParser()
setup.read("setup.cfg")
print(setup["options"]["install_requires"], setup["options.extras_require"]["test"], "\ncolorama")' |
        grep -v '^mpi'
}

command -v wine >/dev/null || needs "Wine: install it with 'apt-get install wine wine64'."

if [[ $(cat "$environment/requirements.txt" 2>/dev/null) != "$(requirements)" ]]; then
    command -v micromamba >/dev/null || needs "micromamba, to fetch conda-forge's Python for Windows."
    rm -rf "$environment"
    micromamba create --yes --quiet --root-prefix "$environment/mamba" --prefix "$root" \
        --platform win-64 --override-channels --channel conda-forge python=3.11
    requirements | "$host_python" -m pip install --quiet --requirement /dev/stdin --no-compile \
        --target "$root/Lib/site-packages" --python-version 3.11 --only-binary=:all: --platform win_amd64
    echo "Z:$PWD" >"$root/Lib/site-packages/gluonlike.pth"
    wine winecfg -v win10
    requirements >"$environment/requirements.txt"
fi

# Python cannot use a file of the host as a standard stream, so all three are pipes.
# safetensors' library does not load under Wine 8.
: | wine "$root/python.exe" -m pytest "$@" --ignore tests/formats/test_safetensors.py \
    --deselect tests/cli/test_inspect.py::test_a_shape_makes_it_run 2>&1 | cat
