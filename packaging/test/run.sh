#!/bin/bash
# Installs ruv in each way that it can be, deletes the sources, and then uses what was installed.
set -euo pipefail
shopt -s inherit_errexit

MOST_BYTES=600000
tests=$PWD/packaging/test
version=$(cargo pkgid --package ruv | sed 's/.*[#@]//')
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
unset PREFIX LIBDIR DESTDIR MAKEFLAGS CARGO_TARGET_DIR LD_LIBRARY_PATH LD_PRELOAD
read -ra compiler <<< "${CC:-cc} -std=gnu11 -Wall -Wextra -Werror"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

quietly() { "$@" > "$work/log" 2>&1 || fail "$* gave:"$'\n'"$(cat "$work/log")"; }

expect() { [[ $2 == "$3" ]] || fail "$1: expected '$3', got '$2'"; }

refused() {
  if "${@:2}" > "$work/log" 2>&1; then fail "${*:2} succeeded"; fi
  grep -qF "$1" "$work/log" || fail "${*:2} did not say '$1': $(cat "$work/log")"
}

listing() { (cd "$1" && find . -mindepth 1 | LC_ALL=C sort | paste -sd' '); }

# runs PROGRAM LIBDIR: it works, on the shared library in LIBDIR, or on none if that is empty.
runs() {
  expect "$1" "$("$1")" "ruv $version, libuv 1.53.0, pool 42, backtrace 1, unwinding 1"
  local loaded
  loaded=$(ldd "$1" | sed -n 's/^\tlibuv.so.1 => \(.*\) (0x.*/\1/p')
  expect "the library of $1" "${loaded:+$(realpath "$loaded")}" "${2:+$2/libuv.so.1.0.0}"
}

# link PACKAGE BEFORE AFTER. pkg-config quotes for a shell, as make would hand its output to one.
link() {
  local flags
  eval "flags=($(pkg-config --cflags --libs "$1"))"
  quietly "${compiler[@]}" "$tests/consumer.c" ${2:+-DNEIGHBOUR "$2"} "${flags[@]}" \
    ${3:+-DNEIGHBOUR "$3"} -o "$work/consumer"
}

# use LIBDIR
use() {
  echo "using $1"
  local -x PKG_CONFIG_PATH=$1/pkgconfig
  expect "pkg-config's version" "$(pkg-config --modversion libuv)" 1.53.0
  link libuv
  runs "$work/consumer" "$1"
  link libuv-static
  runs "$work/consumer" ""
  link libuv-static "$work/libneighbour.a" ""
  runs "$work/consumer" ""
  link libuv-static "" "$work/libneighbour.a"
  runs "$work/consumer" ""

  rm -rf "$work/cmake"
  quietly cmake -S "$tests" -B "$work/cmake" -Dpackage="$1/cmake/libuv"
  quietly cmake --build "$work/cmake"
  runs "$work/cmake/shared" "$1"
  runs "$work/cmake/static" ""
}

# launches PREFIX LIBDIR
launches() {
  quietly "$1/bin/ruv" "$work/unbound"
  expect "the library that $1/bin/ruv gives" "$(realpath "$(cat "$work/log")")" "$2/libuv.so.1.0.0"
}

echo "building a copy of the sources"
mkdir "$work/sources"
git ls-files -z | tar --null -T - -c | tar -x -C "$work/sources"
cd "$work/sources"
quietly make

echo "installing, with no Cargo"
plain=$work/plain
quietly make install CARGO=false PREFIX="$plain"
quietly make install CARGO=false PREFIX="$plain"
quietly make dist CARGO=false

echo "installing in the default prefix, and undoing it"
default=$([[ $(id -u) == 0 ]] && echo /opt/ruv || echo "$HOME/.local/opt/ruv")
quietly make install CARGO=false DESTDIR="$work/default"
[[ -x $work/default$default/bin/ruv ]] || fail "nothing in $default"
quietly make uninstall DESTDIR="$work/default"
expect "left by uninstall" "$(listing "$work/default")" ""

echo "leaving other files alone"
mkdir -p "$work/shared/bin" "$work/shared/lib"
touch "$work/shared/lib/libother.so"
before=$(listing "$work/shared")
for _ in first again; do quietly make install CARGO=false PREFIX="$work/shared"; done
quietly make uninstall PREFIX="$work/shared"
expect "left by uninstall" "$(listing "$work/shared")" "$before"
echo theirs > "$work/shared/lib/libuv.so.1"
refused "another libuv" make install PREFIX="$work/shared"
refused "not installed" make uninstall PREFIX="$work/shared"
expect "the other libuv" "$(cat "$work/shared/lib/libuv.so.1")" theirs
refused "cannot hold" make install PREFIX="$work/a:b"

echo "installing with spaces, DESTDIR, and a relative and an absolute LIBDIR"
spaced="$work/with space"
quietly make install DESTDIR="$work/staged here" PREFIX="$spaced" LIBDIR=lib/multi-arch
mv "$work/staged here$spaced" "$spaced"
quietly make install PREFIX="$work/split" LIBDIR="$work/libraries/"

echo "building the crate as published"
quietly cargo package --locked --package ruv

mkdir "$work/moved on"
tar -xf target/dist/ruv-*.tar.gz -C "$work/moved on" --strip-components=1
cp packaging/install.sh "$work"
quietly rustc --edition 2024 --crate-type staticlib "$tests/neighbour.rs" --out-dir "$work"
cd "$work"
rm -rf sources

# A program that needs libuv.so.1 and has no way to find ours.
quietly "${compiler[@]}" "$tests/which.c" "$plain/lib/libuv.so" -ldl -o unbound

use "$plain/lib"
use "$spaced/lib/multi-arch"
use "$work/libraries"
use "$work/moved on/lib"

# LD_PRELOAD cannot name a path with a space.
mv "$spaced" unspaced
mv "moved on" moved
launches "$plain" "$plain/lib"
launches "$work/unspaced" "$work/unspaced/lib/multi-arch"
launches "$work/split" "$work/libraries"
launches "$work/moved" "$work/moved/lib"

symbols() { nm --defined-only --format=posix "$@" | awk 'NF > 2 { print $1 }' | sort; }
expect "the archive's global symbols" "$(symbols -g "$plain/lib/libuv.a")" \
  "$(symbols -D "$plain/lib/libuv.so")"
for section in .init_array .fini_array; do
  grep -qF " $section " <(readelf -SW "$plain/lib/libuv.a") || fail "the archive lost $section"
done

strip -o stripped.so "$plain/lib/libuv.so"
size=$(stat -c %s stripped.so)
echo "the stripped library has $size bytes"
((size <= MOST_BYTES)) || fail "that is more than $MOST_BYTES"

PREFIX=$work/split quietly sh install.sh uninstall
[[ ! -e split && ! -e libraries ]] || fail "uninstall left a LIBDIR outside the prefix"
echo "passed"
