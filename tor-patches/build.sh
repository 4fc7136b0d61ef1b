#!/bin/sh
# Builds Debian's tor with the patches beside this file, and prints the folder that holds it.
# It needs no root, and changes nothing outside its cache.
set -eu

patches=$(cd "$(dirname "$0")" && pwd)
cache=${POSTERN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/postern}/tor
# Only the result goes to stdout.
exec 3>&1 >&2

fail() {
  echo "postern: $1"
  exit 1
}

command -v apt-get >/dev/null || fail "this needs apt; elsewhere, patch tor 0.4.9 by hand"
for package in dpkg-dev gcc make libevent-dev libssl-dev zlib1g-dev; do
  dpkg-query --status "$package" 2>/dev/null | grep -q '^Status: .* installed$' ||
    missing="${missing-} $package"
done
[ -z "${missing-}" ] || fail "to build tor, first run: apt install$missing"

mkdir -p "$cache"
cd "$cache"
cache=$PWD
exec 4>lock
flock 4

# The system's sources, as source packages, in an apt state of our own.
rm -rf apt/sources work
mkdir -p apt/sources apt/lists/partial apt/cache work
eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
for file in "$list" "$parts"*.list "$parts"*.sources; do
  [ -f "$file" ] || continue
  sed -E '/^\s*deb-src\s/d; s/^\s*deb\s/deb-src /; s/^Types:.*/Types: deb-src/' "$file" \
    >"apt/sources/$(basename "$file")"
done
own_apt() {
  apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$cache/apt/sources" \
    -o Dir::State::Lists="$cache/apt/lists" -o Dir::Cache="$cache/apt/cache" \
    -o APT::Sandbox::User="$(id -un)" "$@"
}
# The system's hooks would act on the system's state.
printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >apt/no-hooks
own_apt -c apt/no-hooks update || echo "postern: going on with the source lists at hand"

version=$(own_apt source --print-uris tor | sed -n 's/.* tor_\(.*\)\.dsc .*/\1/p')
[ -n "$version" ] || fail "apt has no source package for tor"
result=$cache/$version-$(cat "$patches"/*.patch "$patches/build.sh" | sha256sum | cut -c1-12)

if [ ! -x "$result/tor" ]; then
  echo "postern: building tor $version with the patches, which takes a few minutes"
  (cd work && own_apt source tor >/dev/null)
  cd work/tor-*/
  for file in "$patches"/*.patch; do
    patch --strip=1 --fuzz=0 --batch --silent <"$file" ||
      fail "$(basename "$file") does not fit tor $version"
  done
  # Tor's proof of work is under the LGPL, and is left out without --enable-gpl.
  { ./configure --enable-gpl --disable-asciidoc --disable-module-relay &&
    make -j"$(nproc)" src/app/tor; } >"$cache/build.log" 2>&1 ||
    fail "tor did not build: see $cache/build.log"
  mkdir -p "$result"
  mv src/app/tor "$result/tor"
fi
rm -rf "$cache/work"
echo "$result" >&3
