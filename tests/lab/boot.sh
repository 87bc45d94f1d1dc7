#!/bin/bash
# Usage: boot.sh COMMAND [ARGUMENT...]. Boots the guest that build.sh made in $LAB, runs the command there as root,
# and exits with its status. The guest has copies of the lab's tests and the benchmarks in /repo, and shares
# $LAB/results as /results. It has no network device to the outside, and what it writes to its disk is thrown away.
set -euo pipefail
LAB=${LAB:?set LAB to the folder that build.sh built in}
RESULTS=${RESULTS:-$LAB/results}
mkdir -p "$RESULTS"
rm -f "$RESULTS"/{status,console.log,journal.log}
printf '%q ' "$@" >"$RESULTS/job"

# -icount makes the guest's clock count instructions (one a nanosecond) and skip idle time. A busy host then
# cannot make it miss a beacon or a deadline, and waiting costs next to nothing. The disk is mapped as memory for
# the same reason: a wait for the host's disk would count as idle, and the clock would run ahead.
timeout --foreground "${LIMIT:-3600}" qemu-system-x86_64 -accel tcg -icount shift=0,sleep=off -rtc clock=vm \
  -machine pc,nvdimm=on -cpu Nehalem -smp 1 -m 1536,slots=1,maxmem=5G \
  -nodefaults -nic none -display none -no-reboot -device virtio-rng-pci \
  -serial "file:$RESULTS/console.log" -serial stdio \
  -kernel "$LAB/vmlinuz" -initrd "$LAB/initrd" \
  -object "memory-backend-file,id=disk,mem-path=$LAB/root.img,size=3G,share=off" -device nvdimm,memdev=disk \
  -virtfs "local,path=$RESULTS,mount_tag=results,security_model=none,multidevs=remap" \
  -append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests systemd.unit=lab.target" </dev/null || true

if [ ! -e "$RESULTS/status" ]; then
  echo "the guest did not finish; the end of its console:" >&2
  tail -20 "$RESULTS/console.log" >&2
  exit 124
fi
exit "$(cat "$RESULTS/status")"
