#!/bin/bash
# Build the guest in $LAB: Debian's kernel, a small systemd root, and wifiloc's wheel under /opt/wifiloc.
# Run as root. It installs no kernel on the host. The slow steps are kept until their inputs change.
set -euo pipefail
umask 022
HERE=$(dirname "$(realpath "$0")")
REPO=$(realpath "$HERE/../..")
LAB=${LAB:?set LAB to a folder to build in}
ROOT=$LAB/root
. /etc/os-release

PACKAGES=systemd,systemd-sysv,dbus,kmod,iproute2,procps,sudo,socat,iw,rfkill,wireless-regdb,hostapd
PACKAGES+=,wpasupplicant,network-manager,iwd,mosquitto,mosquitto-clients,openssl,python3-venv,python3-systemd,libstdc++6
BOOT_MODULES=(virtio_pci nfit nd_pmem crc32c_generic ext4 9pnet_virtio 9p)
# mac80211 and iwd ask for the ciphers at run time.
WIFI_MODULES=(mac80211_hwsim ccm ctr cmac gcm ghash_generic aes_generic algif_hash algif_skcipher ecb cbc md4 des_generic sha512_generic)

step() { echo "[${SECONDS}s] $*"; }
in_guest() { env -i PATH=/usr/sbin:/usr/bin PIP_DISABLE_PIP_VERSION_CHECK=1 "$(command -v chroot)" "$ROOT" "$@"; }
modules() {
  modprobe -C /dev/null -d "$LAB/kernel" -S "$KERNEL" --show-depends -a "$@" | awk '$1 == "insmod" && !seen[$2]++ {print $2}'
}

mkdir -p "$LAB"
INPUTS=$(echo "$VERSION_CODENAME" | cat - "$0" "$REPO/constraints.txt" | sha256sum)
if [ "$(cat "$LAB/inputs" 2>/dev/null)" != "$INPUTS" ]; then
  rm -rf "$LAB"/{inputs,root,kernel,busybox,debs,wheels}
  step "root file system"
  "$HERE/debian.sh" "$ROOT" --variant=essential --include="$PACKAGES" --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/man/*'
  step "kernel"
  IMAGE=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')
  mkdir "$LAB/debs"
  (cd "$LAB/debs" && apt-get download -qq -o APT::Sandbox::User=root "$IMAGE" busybox-static)
  dpkg -x "$LAB/debs/$IMAGE"_*.deb "$LAB/kernel"
  dpkg -x "$LAB"/debs/busybox-static_*.deb "$LAB/busybox"
  depmod -b "$LAB/kernel" "$(ls "$LAB/kernel/lib/modules")"
  in_guest python3 -m venv /opt/wifiloc # as in docs/service.md
  in_guest sh -c 'ln -sf /usr/lib/python3/dist-packages/systemd /opt/wifiloc/lib/python3*/site-packages/'
  echo "$INPUTS" >"$LAB/inputs"
fi
KERNEL=$(ls "$LAB/kernel/lib/modules")
cp "$LAB/kernel/boot/vmlinuz-$KERNEL" "$LAB/vmlinuz"

step "wifiloc's wheel"
"$HERE/wheel.sh" "$LAB/wheel"
WHEEL=$(basename "$LAB"/wheel/*.whl)
"$REPO/.venv/bin/pip" download --quiet --quiet --constraint "$REPO/constraints.txt" --dest "$LAB/wheels" --only-binary :all: \
  --python-version "$(in_guest python3 -c 'import platform; print(platform.python_version())')" \
  "$LAB/wheel/${WHEEL}[mqtt]" pytest pytest-timeout
cp "$LAB/wheel/$WHEEL" "$LAB/wheels/"
rm -rf "$ROOT/wheels"
cp -al "$LAB/wheels" "$ROOT/wheels"
in_guest /opt/wifiloc/bin/pip install --quiet --no-index --no-deps --force-reinstall "/wheels/$WHEEL"
in_guest /opt/wifiloc/bin/pip install --quiet --no-index --find-links /wheels "/wheels/${WHEEL}[mqtt]" pytest pytest-timeout
rm -r "$ROOT/wheels"

step "initramfs"
INITRD=$LAB/initramfs
rm -rf "$INITRD"
mkdir -p "$INITRD"/{bin,dev,new,modules}
cp "$LAB/busybox/bin/busybox" "$INITRD/bin/"
number=10
for module in $(modules "${BOOT_MODULES[@]}"); do
  number=$((number + 1)) # init loads them in the order of their names
  xz -dcf "$module" >"$INITRD/modules/$number.ko"
done
install "$HERE/guest/init" "$INITRD/init"
(cd "$INITRD" && find . | cpio -o -H newc --quiet) >"$LAB/initrd"

step "guest files"
rm -rf "$ROOT/lib/modules" "$ROOT/repo"
mkdir -p "$ROOT/lib/modules/$KERNEL" "$ROOT"/{repo/tests,results}
cp -r "$HERE" "$ROOT/repo/tests/"
cp -r "$REPO"/{benchmarks,pyproject.toml} "$ROOT/repo/"
for module in $(modules "${WIFI_MODULES[@]}"); do
  xz -dcf "$module" >"$ROOT/lib/modules/$KERNEL/$(basename "$module" .xz)"
done
cp "$LAB/kernel/lib/modules/$KERNEL"/modules.{builtin,builtin.modinfo,order} "$ROOT/lib/modules/$KERNEL/"
depmod -b "$ROOT" "$KERNEL"
echo wifiloc-lab >"$ROOT/etc/hostname"
echo "127.0.0.1 localhost wifiloc-lab broker.test" >"$ROOT/etc/hosts"
echo 0123456789abcdef0123456789abcdef >"$ROOT/etc/machine-id"
install "$HERE"/guest/lab-{job,wifi,rssi} "$ROOT/usr/local/bin/"
install -m 644 "$HERE"/guest/lab{.target,-job.service} "$ROOT/etc/systemd/system/"
# The managers must leave the access points' radios alone.
printf '[keyfile]\nunmanaged-devices=except:interface-name:wlan0\n' >"$ROOT/etc/NetworkManager/conf.d/lab.conf"
printf '[Service]\nExecStart=\nExecStart=/usr/libexec/iwd --interfaces wlan0\n' |
  install -D -m 644 /dev/stdin "$ROOT/etc/systemd/system/iwd.service.d/lab.conf"
for unit in ldconfig systemd-{update-done,journal-catalog-update,firstboot,random-seed,binfmt,pstore}; do
  ln -sf /dev/null "$ROOT/etc/systemd/system/$unit.service"
done

step "image"
rm -f "$LAB/root.img"
mke2fs -q -t ext4 -O ^has_journal -d "$ROOT" "$LAB/root.img" 2G >/dev/null
step "built: kernel $KERNEL"
