#!/bin/bash
# The slow part of the guest, in $LAB: a small Debian root with systemd, and Debian's kernel, which is only unpacked.
set -euo pipefail
HERE=$(dirname "$(realpath "$0")")

PACKAGES=apt,systemd,systemd-sysv,dbus,kmod,iproute2,procps,sudo,socat,iw,rfkill,wireless-regdb,hostapd
PACKAGES+=,wpasupplicant,network-manager,iwd,mosquitto,mosquitto-clients,openssl,python3-systemd,libstdc++6

rm -rf "$LAB"/{root,kernel,busybox,debs}
"$HERE/debian.sh" host "$LAB/root" --variant=essential --include="$PACKAGES" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt=force-unsafe-io
IMAGE=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')
mkdir "$LAB/debs"
(cd "$LAB/debs" && apt-get download -qq -o APT::Sandbox::User=root "$IMAGE" busybox-static)
dpkg -x "$LAB/debs/$IMAGE"_*.deb "$LAB/kernel"
dpkg -x "$LAB"/debs/busybox-static_*.deb "$LAB/busybox"
depmod -b "$LAB/kernel" "$(ls "$LAB/kernel/lib/modules")"
