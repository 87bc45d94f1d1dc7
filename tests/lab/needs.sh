#!/bin/bash
# Usage: needs.sh PACKAGE... Installs the Debian packages that are missing, and apt's lists, which the builds read.
set -euo pipefail
exec {turn}<"$0" && flock "$turn" # apt refuses to run twice at once
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-upgrade "$@" >/dev/null
