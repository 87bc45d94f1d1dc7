#!/bin/bash
# `make arm64`: runs `wifiloc demo` from the wheel on Debian's arm64 Python, under qemu-user.
set -euo pipefail
[ "$(id -u)" = 0 ] || exec sudo --preserve-env=LAB "$0" "$@" # for unpacking a Debian root
HERE=$(dirname "$(realpath "$0")")
REPO=$(realpath "$HERE/../..")
ROOT=${LAB:-/var/cache/wifiloc-lab}/arm64
"$HERE/needs.sh" qemu-user-static mmdebstrap

if [ ! -e "$ROOT/complete" ]; then
  rm -rf "$ROOT"
  mkdir -p "$ROOT"
  "$HERE/debian.sh" "$ROOT" --variant=extract --arch=arm64 --include=python3,libstdc++6
  touch "$ROOT/complete"
fi
python() { qemu-aarch64-static -L "$ROOT" -E "PYTHONHOME=$ROOT/usr" -E "PYTHONPATH=$ROOT/packages" "$ROOT/usr/bin/python3" -P "$@"; }

"$HERE/wheel.sh" "$ROOT/wheel"
rm -rf "$ROOT/packages"
"$REPO/.venv/bin/pip" install --quiet --quiet --constraint "$REPO/constraints.txt" --target "$ROOT/packages" \
  --only-binary :all: --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  --python-version "$(python -c 'import sys; print(*sys.version_info[:2], sep=".")')" "$ROOT"/wheel/*.whl

python -c 'import os; assert os.uname().machine == "aarch64"; from wifiloc.agent.cli import main; main()' demo
