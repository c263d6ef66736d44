# shellcheck shell=bash
# Sourced by the scripts that set a fresh Debian or Ubuntu machine up and build heapdb.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${HEAPDB_BUILD_DIR:-$source_dir/build}
# shellcheck disable=SC2034
test_cache=${HEAPDB_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/heapdb-tests}

install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming that the equivalents of these are here: $*" >&2
        return
    fi
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    # Optional parts may have arrived, which only a new configure run finds.
    rm -f "$build_dir/Makefile"
}

# For packages that only some releases have.
install_if_offered() {
    local package offered=()
    for package; do
        if LC_ALL=C apt-cache policy "$package" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null; then
            offered+=("$package")
        fi
    done
    [ ${#offered[@]} = 0 ] || install_packages "${offered[@]}"
}

install_build_packages() {
    install_packages gcc libc6-dev make autoconf automake libtool pkg-config \
        libsqlite3-dev liblz4-dev libxxhash-dev zlib1g-dev libmd-dev libcapstone-dev libarchive-dev \
        libedit-dev node-d3 "$@"
}

install_test_packages() {
    install_build_packages libcunit1-dev python3-pytest python3-pytest-xdist sqlite3 \
        mono-devel mono-utils libmono-profiler libmono-2.0-dev \
        python3-selenium \
        protobuf-compiler golang-github-google-pprof-dev \
        libjemalloc2 libtcmalloc-minimal4 \
        zip p7zip-full zstd xz-utils lz4 bzip2 \
        gdb tmux zsh man-db groff-base locales util-linux mount "$@"
    install_if_offered chromium chromium-driver firefox-esr
    # The client brings the server's libraries. The server's own package would start a daemon, so
    # tests/provide only unpacks it.
    install_if_offered clickhouse-client
    has_test_sdk || install_if_offered dotnet-sdk-10.0
}

has_test_sdk() {
    dotnet --list-sdks 2>/dev/null | grep '^10\.' >/dev/null
}

# Where neither the machine nor apt has the SDK, puts conda's first on PATH.
use_test_sdk() {
    ! has_test_sdk || return 0
    "$source_dir/tests/provide" sdk
    if [ -e "$test_cache/sdk/.provided" ]; then
        export DOTNET_ROOT=$test_cache/sdk/lib/dotnet
        export PATH=$DOTNET_ROOT:$PATH
    fi
}

# Prepares $build_dir, unless that is done. The arguments go to configure.
configure_heapdb() {
    [ -x "$source_dir/configure" ] || "$source_dir/autogen.sh" 2>&1 | { grep -iw error || true; }
    mkdir -p "$build_dir"
    [ -f "$build_dir/Makefile" ] || (cd "$build_dir" && "$source_dir/configure" --quiet "$@")
}

build_heapdb() {
    configure_heapdb "$@"
    make -C "$build_dir" -j"$(nproc)" --silent --no-print-directory >/dev/null
}
