#!/usr/bin/env bash
# Times cargo and `cargo clew` on the program beside this script: a clean build, a build after one edit, and a run.
# Usage: time.sh [dev|level1|release]...    Prints seconds of wall time and of CPU time.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/program/." "$work"
cd "$work"
cargo fetch --quiet --locked
export CARGO_TARGET_DIR=$work/target
[ $# -gt 0 ] || set -- dev level1 release

measure() {
  local TIMEFORMAT='%R %U %S' label=$1
  shift
  { time "$@" > /dev/null 2>&3; } 3>&2 2>&1 | awk -v label="$label" '{ printf "%-32s %6.2f wall %6.2f CPU\n", label, $1, $2 + $3 }'
}

for profile in "$@"; do
  if [ "$profile" = dev ]; then folder=debug lines=100000; else folder=$profile lines=2000000; fi
  for way in cargo "cargo clew"; do
    read -r -a build <<< "$way build --quiet --offline --profile $profile"
    measure "$way, $profile, clean" "${build[@]}"
    for hosts in 89 83 97; do
      sed -i "s/HOSTS: u64 = [0-9]*/HOSTS: u64 = $hosts/" src/main.rs
      measure "$way, $profile, edit" "${build[@]}"
    done
  done
  measure "cargo, $profile, run" "target/$folder/program" "$lines"
  measure "cargo clew, $profile, run" "target/clew/$folder/program" "$lines"
done
