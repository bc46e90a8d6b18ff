#!/usr/bin/env bash
# Builds a C++ and a Rust program by Clew's optimiser and by LLVM's at -O2, and compares their output and run time.
# Usage: benches/optimiser/time.sh FOLDER, with clew, clang++-22 and rustc on PATH.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1"
cd "$1"

clang++-22 -O2 "$here/containers.cpp" -o containers-llvm
clew c++ -O1 "$here/containers.cpp" -o containers-clew

rustc --edition 2024 -C opt-level=2 "$here/iterators.rs" -o iterators-llvm
printf '[package]\nname = "iterators"\nedition = "2024"\n[workspace]\n[profile.release]\nopt-level = 1\n' >Cargo.toml
printf '[[bin]]\nname = "iterators"\npath = "%s"\n' "$here/iterators.rs" >>Cargo.toml
clew cargo build --quiet --release --target-dir target
cp target/clew/release/iterators iterators-clew

"$here/../projects/race.sh" containers
"$here/../projects/race.sh" iterators
