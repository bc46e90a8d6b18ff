#!/usr/bin/env bash
# Times three libraries of vector code, as clang and `clew cc` build them at -O2.
# Usage: vectors.sh FOLDER, in which build.sh has left xxhash, libdeflate and simdjson.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
cd "$1"

build() {
  local program=$1
  shift
  clang-22 -O2 -w "$@" -o "$program-llvm"
  clew cc -O2 -w "$@" -o "$program-clew"
}

build xxh3-sse2 -Ixxhash/source "$here/hash.c" xxhash/source/xxhash.c
build xxh3-avx2 -mavx2 -Ixxhash/source "$here/hash.c" xxhash/source/xxhash.c
build deflate -Ilibdeflate/source "$here/deflate.c" libdeflate/source/lib/{.,x86}/*.c
build json -Isimdjson/source/{include,src} "$here/json.cpp" simdjson/source/src/simdjson.cpp -lstdc++ -lm
for program in xxh3-sse2 xxh3-avx2 deflate json; do
  "$here/race.sh" "$program" simdjson/source/jsonexamples/twitter.json
done
