#!/bin/bash
# `make lab`: builds a guest with simulated radios and runs the tests marked `lab` in it. Arguments go to pytest.
# With `-- COMMAND...` it runs that in the guest instead. Logs are left in $LAB/results.
set -euo pipefail
[ "$(id -u)" = 0 ] || exec sudo --preserve-env=LAB "$0" "$@" # for building a Debian root
HERE=$(dirname "$(realpath "$0")")
export LAB=${LAB:-/var/cache/wifiloc-lab}
"$HERE/needs.sh" qemu-system-x86 mmdebstrap cpio e2fsprogs kmod xz-utils git
"$HERE/build.sh"
if [ "${1:-}" = -- ]; then
  shift
  exec "$HERE/boot.sh" "$@"
fi
exec "$HERE/boot.sh" /opt/lab/bin/python -m pytest tests/lab -m lab -v --timeout 1200 --tb short "$@"
