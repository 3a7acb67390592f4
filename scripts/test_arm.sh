#!/usr/bin/env bash
# Runs pytest, with the given arguments, as AArch64 code under qemu-user. It needs Debian.
# The first run builds an environment in .venv-arm and changes nothing outside that folder.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$PWD/.venv-arm
root=$environment/root
python=$environment/bin/python
host_python=${PYTHON:-python3}

needs() {
    echo "test-arm needs $1" >&2
    exit 1
}

# apt as it would behave on an arm64 machine with nothing installed.
arm_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$environment/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$environment/apt" \
        -o Dir::Etc::Parts=/dev/null -c <(apt-config dump Acquire) "$@"
}

unpack_python() {
    mkdir -p "$environment"/apt/{lists,archives}/partial
    arm_apt update --error-on=any
    arm_apt install --download-only --no-install-recommends python3 libstdc++6
    for package in "$environment"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    rm -r "$environment/apt"
}

# qemu's -0 makes this wrapper sys.executable, so that subprocesses are emulated as well.
# The Cortex-A76 has NEON and the dot product, but no SVE. OpenBLAS settings for the host do not suit it.
write_interpreter() {
    mkdir -p "$environment/bin"
    printf 'home = %s\ninclude-system-site-packages = false\n' "$root/usr/bin" >"$environment/pyvenv.cfg"
    cat >"$python" <<'END'
#!/bin/sh
root=$(dirname "$0")/../root
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
exec qemu-aarch64 -cpu cortex-a76 -L "$root" -0 "$0" "$root/usr/bin/python3" "$@"
END
    chmod +x "$python"
}

requirements() {
    "$host_python" -c '
import configparser
setup = configparser.ConfigParser()
setup.read("setup.cfg")
print(setup["options"]["install_requires"], setup["options.extras_require"]["test"])'
}

install_wheels() {
    local version glibc packages
    version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
    glibc=$("$python" -c 'import platform; print(platform.libc_ver()[1])')
    packages=$environment/lib/python$version/site-packages
    # pip takes each tag literally, so every glibc that Debian's can stand in for is listed.
    requirements | "$host_python" -m pip install --quiet --requirement /dev/stdin --target "$packages" \
        --python-version "$version" --only-binary=:all: --platform=manylinux2014_aarch64 \
        $(seq --format=--platform=manylinux_2_%g_aarch64 17 "${glibc#2.}")
    echo "$PWD" >"$packages/gluonlike.pth"
}

command -v apt-get >/dev/null || needs "apt: run it on Debian, in a container if need be."
command -v qemu-aarch64 >/dev/null || needs "qemu-aarch64: install it with 'apt-get install qemu-user'."

if [[ $(cat "$environment/requirements.txt" 2>/dev/null) != "$(requirements)" ]]; then
    "$host_python" -m pip --version >/dev/null || needs "pip: install it with 'apt-get install python3-pip'."
    rm -rf "$environment"
    unpack_python
    write_interpreter
    install_wheels
    requirements >"$environment/requirements.txt"
fi

"$python" -c '
from gluonlike.kernels.cpu.llvm.target import current_target
target = current_target()
if target.name != "neon" or not target.triple.startswith("aarch64"):
    raise SystemExit(f"test-arm needs kernels for NEON, but the target is {target}.")
print(f"Kernels are generated for {target.name} on {target.triple}.")'
# qemu-user fails an assertion of its own when a process forks while its other threads run.
exec "$python" -m pytest "$@" --deselect \
    tests/kernels/cpu/test_pool.py::test_parent_and_child_compute_after_a_fork_even_while_other_threads_do
