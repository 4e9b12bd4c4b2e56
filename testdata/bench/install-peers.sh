#!/bin/sh
# Unpacks the peers of "make bench" into a directory. Installing Debian's packages
# would start their services. One that is on PATH already is left out.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
rm -rf "$1/node_modules" "$1/usr"
mkdir -p "$1"
cd "$1"

set --
command -v supervisord >/dev/null || set -- "$@" supervisor python3-pkg-resources
command -v nats-server >/dev/null || set -- "$@" nats-server
if [ $# -gt 0 ]; then
  apt-get download "$@" || { echo 'If the lists of packages are missing or old, run "apt-get update".' >&2; exit 1; }
  for package in ./*.deb; do
    dpkg-deb -x "$package" .
    rm "$package"
  done
fi

cp "$here/package.json" "$here/package-lock.json" .
npm ci --ignore-scripts --no-audit --no-fund
