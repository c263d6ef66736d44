#!/bin/sh
# Makes ./configure in a git clone. A release tarball already has it.
set -eu
cd "$(dirname "$0")"
autoreconf --install
