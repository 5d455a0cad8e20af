#!/bin/sh
# Usage: gmp.sh fetch TARBALL               gets GMP's sources: the distribution's package, or else GNU's release
#        gmp.sh build TARBALL FOLDER [CPU]  builds them for that CPU, or for the one that GMP detects
# What it makes appears whole or not at all, so two runs may do this at once.
set -eu
release=https://ftp.gnu.org/gnu/gmp/gmp-6.3.0.tar.xz
release_sha256=a3c2b80201b89e68616f4ad30bc66aee4927c3ce50e33929ca819d5c43538898

PATH=$PATH:$(cd "$(dirname "$0")/.." && pwd)/.deps/bin
tarball=$2 wanted=${3:-$2}
mkdir -p "${wanted%/*}"
staging=$(mktemp -d "${wanted%/*}/.making.XXXXXX")
# /tmp may forbid running programs, but GMP's configure refuses a folder with an unusual name.
case $staging in *[!A-Za-z0-9/._-]*) work=$(mktemp -d) ;; *) work=$(mktemp -d "$staging/XXXXXX") ;; esac
trap 'rm -rf "$work" "$staging"' EXIT
trap 'exit 130' HUP INT TERM
cd "$work"

fail() { echo "$*" >&2 && exit 1; }

# apt checks the distribution's signature. With lists of its own, it needs no root and changes nothing.
from_apt() {
    mkdir -p etc/sources.list.d state/partial
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
        [ ! -f "$list" ] || sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"etc/${list#/etc/apt/}"
    done
    printf '%s\n' "Dir::Etc::SourceList \"$PWD/etc/sources.list\"; Dir::Etc::SourceParts \"$PWD/etc/sources.list.d\";" \
        "Dir::State::Lists \"$PWD/state\"; Dir::Cache \"$PWD\"; APT::Sandbox::User \"$(id -un)\";" \
        'Acquire::Retries "0"; Acquire::http::Timeout "20";' '#clear APT::Update;' >apt.conf
    apt-get -c apt.conf update || true # a third party's list may have no sources
    apt-get -c apt.conf source --download-only gmp && mv gmp_*.orig.tar.xz found
}

from_gnu() {
    curl --fail --location --connect-timeout 20 --speed-limit 1000 --speed-time 20 --output found $release ||
        wget --tries 1 --timeout 20 -O found $release || return
    echo "$release_sha256  found" | sha256sum --check
}

build() {
    command -v m4 >/dev/null || fail "GMP's build needs m4. Install it, or load its module"
    tar -xf "$tarball" --strip-components 1
    [ -f doc/Makefile.in ] || { mkdir -p doc && echo all: >doc/Makefile.in; } # Debian leaves the manual out
    system=$(sh config.guess)
    system=${1:-${system%%-*}}-${system#*-}
    # GMP chooses its own flags only where none are set. Its configure is not valid in the C of GCC 15.
    unset CFLAGS CPPFLAGS LDFLAGS ABI MAKEFLAGS
    jobs=$(nproc)
    { sh configure CC="${CC:-cc} -std=gnu11" --build="$system" --disable-static &&
        make -j$((jobs < 8 ? jobs : 8)) SUBDIRS='mpf mpn mpq mpz printf rand scanf'; } >log 2>&1 || fail "$(tail -n 3 log)"
    mkdir "$staging/made"
    cp .libs/libgmp.so "$staging/made/libgmp-tuned.so"
    echo "${system%%-*}" >"$staging/made/cpu"
    mv -T "$staging/made" "$wanted" || [ -d "$wanted" ]
}

if [ "$1" = build ]; then
    build "${4:-}"
else
    { from_apt || from_gnu; } >log 2>&1 ||
        fail "found no source package, and no intact $release. Fetch that elsewhere, and name it with --gmp-source"
    mv found "$staging/found" && mv "$staging/found" "$wanted"
fi
