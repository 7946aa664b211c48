#!/bin/sh
# The work behind `make install`, `make uninstall` and `make dist`. Run from the repository's root,
# with PREFIX, LIBDIR and DESTDIR in the environment.
set -eu
umask 022

LIBRARY=libuv.so.1.0.0
# Lists what was installed, relative to the prefix, so that uninstalling removes nothing else.
RECORD=share/ruv/installed.txt

fail() {
  printf 'error: %s\n' "$1" >&2
  exit 1
}

# Makes the path $1 absolute, starting from $2. Not every shell expands the ~ of PREFIX=~/x.
absolute() {
  case $1 in
    \~ | \~/*) realpath -ms -- "$HOME${1#?}" ;;
    /*) realpath -ms -- "$1" ;;
    *) realpath -ms -- "$2/$1" ;;
  esac
}

relative() { realpath -ms --relative-to="$2" -- "$1"; }

read_settings() {
  if [ "$(id -u)" = 0 ]; then default=/opt/ruv; else default=~/.local/opt/ruv; fi
  prefix=$(absolute "${PREFIX:-$default}" "$PWD")
  libdir=$(absolute "${LIBDIR:-lib}" "$prefix")
  destdir=${DESTDIR:+$(absolute "$DESTDIR" "$PWD")}
  case $prefix$libdir in
    *[:\;,\$\"\\]*)
      fail "PREFIX and LIBDIR go into search paths, so they cannot hold : ; , \$ \" or \\"
      ;;
  esac
}

libuv_version() {
  sed -n 's/^#define UV_VERSION_\(MAJOR\|MINOR\|PATCH\)  *//p' include/uv/version.h | paste -sd.
}

record() {
  [ -z "$journal" ] || relative "$1" "$prefix" >> "$journal"
}

make_folder() {
  [ ! -d "$destdir$1" ] || return 0
  make_folder "$(dirname "$1")"
  mkdir "$destdir$1"
  record "$1"
}

# put MODE SOURCE PATH. `install` replaces a file without disturbing programs that have it mapped.
put() {
  make_folder "$(dirname "$3")"
  install -m "$1" "$2" "$destdir$3"
  record "$3"
}

put_link() {
  ln -sfn "$1" "$destdir$2"
  record "$2"
}

# Sets @NAME@ to VALUE in the text that passes through.
fill() { sed "s|@$1@|$(printf '%s' "$2" | sed 's/[\\|&]/\\&/g')|g"; }

for_pkg_config() { printf '%s' "$1" | sed "s/[[:space:]'#]/\\\\&/g"; }

put_template() {
  fill VERSION "$(libuv_version)" < "packaging/$1.in" |
    fill PREFIX "$pc_prefix" |
    fill LIBDIR "$pc_libdir" |
    fill RPATH "$pc_rpath" |
    fill INCLUDE_FROM_LIBDIR "$(relative "$prefix/include" "$libdir")" > "$scratch/filled"
  put 644 "$scratch/filled" "$libdir/$2/$1"
}

# Expects pc_prefix, and the built files in the folder $1.
lay_down() {
  case $libdir in
    "$prefix"/*) pc_libdir="\${prefix}"/$(for_pkg_config "${libdir#"$prefix"/}") ;;
    *) pc_libdir=$(for_pkg_config "$libdir") ;;
  esac
  # Without a run path, a program linked against us would quietly start on the system's libuv.
  case $prefix in
    / | /usr) pc_rpath= ;;
    *) pc_rpath=" -Wl,-rpath,\${libdir}" ;;
  esac

  put 755 "$1/libuv.so" "$libdir/$LIBRARY"
  put_link $LIBRARY "$libdir/libuv.so.1"
  put_link libuv.so.1 "$libdir/libuv.so"
  put 644 "$1/libuv.a" "$libdir/libuv.a"
  put 755 "$1/ruv" "$prefix/bin/ruv"
  for header in include/*.h include/uv/*.h; do
    put 644 "$header" "$prefix/$header"
  done
  put_template libuv.pc pkgconfig
  put_template libuv-static.pc pkgconfig
  put_template libuvConfig.cmake cmake/libuv
  put_template libuvConfigVersion.cmake cmake/libuv
  put 644 LICENSE "$prefix/share/ruv/LICENSE"
  put 644 docs/install.md "$prefix/share/ruv/install.md"
}

refuse_to_replace_libuv() {
  for path in "$libdir/libuv.so.1" "$libdir/libuv.a" "$prefix/include/uv.h"; do
    if [ -e "$destdir$path" ] && ! grep -qsxF -- "$(relative "$path" "$prefix")" "$journal"; then
      fail "$destdir$path belongs to another libuv: remove that, or choose another PREFIX"
    fi
  done
}

run_install() {
  journal=$scratch/journal
  [ ! -f "$destdir$prefix/$RECORD" ] || cp "$destdir$prefix/$RECORD" "$journal"
  refuse_to_replace_libuv
  [ -z "$destdir" ] || mkdir -p "$destdir"

  # The record is in place before anything else, so even a failed install can be undone.
  make_folder "$(dirname "$prefix/$RECORD")"
  put 644 /dev/null "$prefix/$RECORD"
  cat "$journal" > "$destdir$prefix/$RECORD"
  journal=$destdir$prefix/$RECORD

  pc_prefix=$(for_pkg_config "$prefix")
  lay_down "$1"
  cat <<END
Installed ruv in $destdir$prefix

  Run a program on it     "$prefix/bin/ruv" PROGRAM [ARGS...]
  Build with pkg-config   export PKG_CONFIG_PATH="$libdir/pkgconfig"
  Build with CMake        cmake -Dlibuv_DIR="$libdir/cmake/libuv" ...
  Remove it               make uninstall PREFIX="$prefix"${destdir:+ DESTDIR=\"$destdir\"}
END
  case $libdir in
    *" "*) echo "warning: bin/ruv cannot preload a library whose path has a space" >&2 ;;
  esac
}

# Backwards, so that each folder comes after its contents. One that holds other files stays.
run_uninstall() {
  [ -f "$destdir$prefix/$RECORD" ] ||
    fail "ruv is not installed in $destdir$prefix: give the PREFIX that it was installed with"
  awk '!seen[$0]++' "$destdir$prefix/$RECORD" | tac > "$scratch/entries"
  while IFS= read -r entry; do
    path=$destdir$(realpath -ms -- "$prefix/$entry")
    if [ -d "$path" ]; then rmdir --ignore-fail-on-non-empty "$path"; else rm -f "$path"; fi
  done < "$scratch/entries"
  printf 'Removed ruv from %s\n' "$destdir$prefix"
}

run_dist() {
  name=ruv-$(sed -n '0,/^version = /s/^version = "\(.*\)"/\1/p' Cargo.toml)-$(uname -m)-linux-gnu
  destdir=$scratch prefix=/$name libdir=/$name/lib journal=
  pc_prefix="\${pcfiledir}/../.."
  lay_down "$1"
  mkdir -p "$2"
  tar -czf "$2/$name.tar.gz" -C "$scratch" --sort=name --owner=0 --group=0 --numeric-owner "$name"
  printf '%s\n' "$2/$name.tar.gz"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
read_settings

case ${1:-} in
  install) run_install "$2" ;;
  uninstall) run_uninstall ;;
  dist) run_dist "$2" "$3" ;;
  libdir-from-bin) relative "$libdir" "$prefix/bin" ;;
  *) fail "usage: $0 install STAGE | uninstall | dist STAGE FOLDER | libdir-from-bin" ;;
esac
