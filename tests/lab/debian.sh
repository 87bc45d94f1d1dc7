#!/bin/bash
# Usage: debian.sh FOLDER [MMDEBSTRAP OPTION...]. Makes a root of this machine's Debian release, from apt's own mirror.
set -euo pipefail
. /etc/os-release
# shellcheck disable=SC2016
MIRROR=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $VERSION_CODENAME" | sed -n 1p)
mmdebstrap --quiet "${@:2}" "$VERSION_CODENAME" "$1" "deb $MIRROR $VERSION_CODENAME main"
