#!/bin/bash
# Usage: wheel.sh FOLDER. Builds wifiloc's wheel there, from a copy, so that nothing stale in build/ gets into it.
set -euo pipefail
REPO=$(realpath "$(dirname "$0")/../..")
COPY=$(mktemp -d)
trap 'rm -rf "$COPY"' EXIT
cp -r "$REPO"/{agent,positioning,scanners,systemd,pyproject.toml,README.md} "$COPY"
rm -f "$1"/wifiloc-*.whl
"$REPO/.venv/bin/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$1" "$COPY"
