#!/bin/bash
# Builds the guest in $LAB. Run as root. In the guest:
#   wifiloc's package is installed, with its service uninstalled; the package's file is /repo/wifiloc.deb
#   /opt/lab is an environment with the same code and pytest, as if installed with pip
#   /repo/0.1.0 is that release's source
set -euo pipefail
shopt -s extglob
umask 022
HERE=$(dirname "$(realpath "$0")")
REPO=$(realpath "$HERE/../..")
LAB=${LAB:?set LAB to a folder to build in}
ROOT=$LAB/root
RELEASE_0_1_0=cb55738

BOOT_MODULES=(virtio_pci nfit nd_pmem crc32c_generic ext4 9pnet_virtio 9p)
# mac80211 and iwd ask for the ciphers at run time.
WIFI_MODULES=(mac80211_hwsim ccm ctr cmac gcm ghash_generic aes_generic algif_hash algif_skcipher ecb cbc md4 des_generic sha512_generic)

step() { echo "[${SECONDS}s] $*"; }
in_guest() { env -i PATH=/usr/sbin:/usr/bin unshare --pid --fork --root "$ROOT" --mount-proc "$@"; }
modules() {
  modprobe -C /dev/null -d "$LAB/kernel" -S "$KERNEL" --show-depends -a "$@" | awk '$1 == "insmod" && !seen[$2]++ {print $2}'
}

mkdir -p "$LAB"
INPUTS=$(cat /etc/os-release "$HERE"/{root,debian}.sh | sha256sum)
if [ "$(cat "$LAB/inputs" 2>/dev/null)" != "$INPUTS" ]; then
  step "Debian and its kernel"
  rm -f "$LAB/inputs"
  "$HERE/root.sh"
  echo "$INPUTS" >"$LAB/inputs"
fi
KERNEL=$(ls "$LAB/kernel/lib/modules")
cp "$LAB/kernel/boot/vmlinuz-$KERNEL" "$LAB/vmlinuz"

step "wifiloc's package"
rm -rf "$ROOT/repo"
mkdir -p "$ROOT"/repo/{tests,0.1.0}
# For the guest's Python alone, since unpacking is slow there.
MINOR=$(in_guest python3 -c 'import sys; print(sys.version_info.minor)')
"$REPO/.venv/bin/python" "$REPO/deb/build.py" --quick --arch amd64 --python "$MINOR" --out "$ROOT/repo" >/dev/null
mv "$ROOT"/repo/wifiloc_*.deb "$ROOT/repo/wifiloc.deb"
install "$HERE"/guest/lab-!(*.service) "$ROOT/usr/local/bin/"
in_guest dpkg --unpack /repo/wifiloc.deb >/dev/null
in_guest /usr/local/bin/lab-bytecode
in_guest dpkg --configure wifiloc >/dev/null
in_guest wifiloc service uninstall 2>/dev/null

step "pytest"
rm -rf "$ROOT/opt/lab"
cp -al "$ROOT/usr/lib/wifiloc" "$ROOT/opt/lab"
sed 's|/usr/lib/wifiloc|/opt/lab|' "$ROOT/usr/bin/wifiloc" | install /dev/stdin "$ROOT/opt/lab/bin/wifiloc"
"$REPO/.venv/bin/uv" pip install --quiet --python "$REPO/.venv" --constraint "$REPO/constraints.txt" --link-mode copy \
  --target "$ROOT/opt/lab/pytest" pytest pytest-timeout # apart, or lab-bytecode would copy it into the package
echo /opt/lab/pytest >"$ROOT/opt/lab/lib/packages/pytest.pth"
in_guest python3 -m compileall -q /opt/lab/pytest/{_pytest,pluggy}
git -c safe.directory="$REPO" -C "$REPO" archive "$RELEASE_0_1_0" agent positioning scanners systemd | tar -x -C "$ROOT/repo/0.1.0"
in_guest python3 -m compileall -q /repo/0.1.0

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
rm -rf "$ROOT/lib/modules"
mkdir -p "$ROOT/lib/modules/$KERNEL" "$ROOT/results"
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
mke2fs -q -t ext4 -O ^has_journal -d "$ROOT" "$LAB/root.img" 3G >/dev/null # room to upgrade the package
step "built: kernel $KERNEL"
