#!/bin/bash
# Usage: boot.sh COMMAND [ARGUMENT...]. Boots the guest that build.sh made in $LAB, runs the command there as root,
# and exits with its status. The guest sees the checkout at /repo (read-only), and $LAB/results at /results.
# It has no network device to the outside, and its disk is thrown away.
set -euo pipefail
REPO=$(realpath "$(dirname "$0")/../..")
LAB=${LAB:?set LAB to the folder that build.sh built in}
RESULTS=${RESULTS:-$LAB/results}
mkdir -p "$RESULTS"
rm -f "$RESULTS"/{status,console.log,journal.log}
printf '%q ' "$@" >"$RESULTS/job"

# -icount makes the guest's clock count instructions (one a nanosecond) and skip idle time. A busy host then
# cannot make it miss a beacon or a deadline, and waiting costs next to nothing.
timeout --foreground "${LIMIT:-3600}" qemu-system-x86_64 -accel tcg -icount shift=0,sleep=off -rtc clock=vm \
  -cpu Nehalem -smp 1 -m 1536 -nodefaults -nic none -display none -no-reboot -device virtio-rng-pci \
  -serial "file:$RESULTS/console.log" -serial stdio \
  -kernel "$LAB/vmlinuz" -initrd "$LAB/initrd" -drive "file=$LAB/root.img,format=raw,if=virtio,snapshot=on" \
  -virtfs "local,path=$REPO,mount_tag=repo,security_model=none,multidevs=remap,readonly=on" \
  -virtfs "local,path=$RESULTS,mount_tag=results,security_model=none,multidevs=remap" \
  -append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests systemd.unit=lab.target" </dev/null || true

if [ ! -e "$RESULTS/status" ]; then
  echo "the guest did not finish; the end of its console:" >&2
  tail -20 "$RESULTS/console.log" >&2
  exit 124
fi
exit "$(cat "$RESULTS/status")"
