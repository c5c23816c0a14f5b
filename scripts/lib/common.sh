# shellcheck shell=bash
# shellcheck disable=SC2034  # The variables are for the scripts that source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/lt

# Progress goes to standard error, which leaves standard output to the program being run.
say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

# Prints the comment that opens the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# configure PRESET. Once build.ninja exists, Ninja notices every change but that of a preset.
configure() {
  [[ $root/build/$1/build.ninja -nt $root/CMakePresets.json ]] ||
    cmake -S "$root" --preset "$1" >&2
}

# build PRESET [TARGET]
build() {
  configure "$1"
  cmake --build "$root/build/$1" --target "${2:-all}" >&2
}
