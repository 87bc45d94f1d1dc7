#!/bin/bash
# `make deb-demo`: runs `wifiloc demo` from the packages, on systems that the lab does not cover.
# apt installs the amd64 package in a Debian 13 root. The arm64 one is unpacked beside Debian's arm64 Python, under QEMU.
set -euo pipefail
[ "$(id -u)" = 0 ] || exec sudo --preserve-env=LAB "$0" "$@" # for making Debian roots
REPO=$(realpath "$(dirname "$0")/..")
PI_4=(/qemu -cpu cortex-a72)
ROOTS=${LAB:-/var/cache/wifiloc-lab}/others
"$REPO/tests/lab/needs.sh" qemu-user-static mmdebstrap

root() { # NAME RELEASE OPTION...
  ROOT=$ROOTS/$1
  [ ! -e "$ROOT/complete" ] || return 0
  rm -rf "$ROOT"
  "$REPO/tests/lab/debian.sh" "$2" "$ROOT" "${@:3}"
  touch "$ROOT/complete"
}
inside() { env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 HOME=/root DEBIAN_FRONTEND=noninteractive \
  unshare --pid --fork --root "$ROOT" --mount-proc "$@"; }
is_accurate() { # the demo ends with "Mean error 0.7 m; ..."
  awk '{ last = $0; metres = $3 } END { print last; exit !(last ~ /^Mean error/ && metres < 2) }'
}

rm -rf "$ROOTS/packages"
"$REPO/.venv/bin/python" "$REPO/deb/build.py" --quick --out "$ROOTS/packages"

echo "Debian 13, amd64"
root trixie trixie --variant=apt --include=python3,python3-systemd,systemd,passwd --dpkgopt=force-unsafe-io
cp "$ROOTS"/packages/*_amd64.deb "$ROOT/wifiloc.deb"
inside dpkg --purge wifiloc &>/dev/null # an earlier run's
inside apt-get install -qq -o Dpkg::Use-Pty=0 --yes --no-install-recommends /wifiloc.deb >/dev/null
inside systemctl is-enabled wifiloc
inside /usr/lib/wifiloc/bin/python -I - <"$REPO/deb/imports.py"
inside wifiloc demo | is_accurate

echo "Debian, arm64"
root arm64 host --variant=extract --arch=arm64 --include=python3,python3-systemd,libstdc++6
rm -rf "$ROOT/usr/lib/wifiloc"
dpkg-deb --fsys-tarfile "$ROOTS"/packages/*_arm64.deb | tar -x -C "$ROOT" ./usr/lib/wifiloc ./usr/bin/wifiloc
install "$(command -v qemu-aarch64-static)" "$ROOT/qemu"
mkdir -p "$ROOT/proc"
python3 -W ignore -m compileall -q -j 0 "$ROOT"/usr/lib/{wifiloc/lib/packages,python3.*} # bytecode suits any processor
inside "${PI_4[@]}" /usr/lib/wifiloc/bin/python -I - <"$REPO/deb/imports.py"
inside "${PI_4[@]}" /usr/lib/wifiloc/bin/python -I /usr/bin/wifiloc demo | is_accurate
