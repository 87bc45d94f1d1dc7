#!/bin/bash
# Usage: debian.sh CODENAME FOLDER [MMDEBSTRAP OPTION...]. Makes a root of that Debian release, or with `host` of this
# machine's, from the mirror that apt uses here.
set -euo pipefail
. /etc/os-release
RELEASE=${1/#host/$VERSION_CODENAME}
# shellcheck disable=SC2016
MIRROR=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $VERSION_CODENAME" | sed -n 1p)
mmdebstrap --quiet "${@:3}" "$RELEASE" "$2" "deb $MIRROR $RELEASE main"
