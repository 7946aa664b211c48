#!/bin/sh
# Unpacks Debian's BIND 9 and Rakudo into the folder $1, with the libraries that this machine
# lacks. Nothing is installed, so no service starts and no root is needed.
set -eu

prefix=$1
programs="bind9 bind9-libs bind9-dnsutils rakudo nqp nqp-data moarvm"

downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
cd "$downloads"
mkdir -p lists/partial cache/archives/partial

private_apt() {
  apt-get -qq -o Dir::State::Lists="$downloads/lists" -o Dir::Cache="$downloads/cache" \
    -o APT::Sandbox::User="$(id -un)" "$@"
}

private_apt update
# Debian's libuv stays out: the programs are to find no other than the one under test.
libraries=$(private_apt --simulate --no-install-recommends install $programs |
  awk '$1 == "Inst" && $2 ~ /^lib/ && $2 !~ /^libuv1|^libjs-|-perl$/ { print $2 }')
private_apt download $programs $libraries

mkdir -p "$prefix"
for package in *.deb; do
  dpkg -x "$package" "$prefix"
done
