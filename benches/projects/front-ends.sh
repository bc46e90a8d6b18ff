#!/usr/bin/env bash
# Builds a real program from the IR of each of four other front ends, and compares what it makes with what the front
# end's own build does.
#
#   benches/projects/front-ends.sh FOLDER [flang|ldc2|zig|crystal]...
#
# It needs flang-22, ldc2, zig 0.14, crystal and llvm-dis-22 on PATH, and apt's deb-src lines. Each log stays in FOLDER.
set -uo pipefail

folder=$(realpath "${1:?give a folder to work in}")
shift

fetch() {
  apt-get source -qq --tar-only "$1"
  tar xf ./*.orig.tar.gz --strip-components 1
}

# Links `program.o` by the rest of the command line and calls `use`; then does so with Clew's objects of the IR in `$1`.
compare() {
  local ir=$1 level
  shift
  "$@" && use >expected && [ -s expected ] || return 1
  for level in -O0 -O2 --optimise; do
    clew compile "$level" "$ir" -o program.o && "$@" && use | cmp expected - || return 1
  done
}

# MINPACK's least-squares solver, on its test problems.
with_flang() {
  use() { ./program <ex/file22; }
  fetch minpack && cat ./*.f ex/file17 >all.f && flang-22 -g -c -emit-llvm all.f -o all.bc &&
    flang-22 -c all.f -o program.o && compare all.bc flang-22 program.o -o program
}

# DustMite, which reduces its own source while that still has a word. ldc 1.30's bitcode is too old for Clew, and it takes
# many minutes to print this as text.
with_ldc2() {
  use() {
    rm -rf case case.* && mkdir case && cp polyhash.d case && ./program -j1 case 'grep -q PolynomialHash polyhash.d' >/dev/null 2>&1 &&
      cat case.reduced/polyhash.d
  }
  fetch dustmite && ldc2 -g --singleobj --output-bc --output-o -c dustmite.d splitter.d polyhash.d -of program.o &&
    llvm-dis-22 program.bc && compare program.ll ldc2 program.o -of program
}

# Zig's objcopy.
with_zig() {
  local library
  use() { ./program -O hex program.reference program.hex && cat program.hex; }
  library=$(zig env | sed -n 's/.*"lib_dir": "\(.*\)".*/\1/p')
  cp "$(type -P cat)" program.reference &&
    zig build-exe -lc -fPIC -fno-emit-bin -femit-llvm-bc=all.bc "$library/compiler/objcopy.zig" &&
    zig cc -c all.bc -o program.o && compare all.bc zig cc program.o -o program
}

# The parser and the formatter of Crystal's compiler.
with_crystal() {
  local library
  library=$(crystal env CRYSTAL_PATH | tr : '\n' | grep ^/ | head -1)
  use() { sed 's/^ *//' "$library/hash.cr" | ./program; }
  printf '%s\n' 'require "compiler/crystal/formatter"' 'print Crystal.format(STDIN.gets_to_end)' >format.cr &&
    crystal build --cross-compile --emit llvm-ir format.cr >link.txt && mv format.o program.o &&
    compare format.ll sh -c "$(sed 's/format\.o -o format/program.o -o program/' link.txt)"
}

check() {
  case $1 in
    flang) with_flang ;;
    ldc2) with_ldc2 ;;
    zig) with_zig ;;
    crystal) with_crystal ;;
    *) echo "no recipe for $1" && return 1 ;;
  esac
}

[ $# -gt 0 ] || set -- flang ldc2 zig crystal
status=0
for name in "$@"; do
  rm -rf "${folder:?}/$name" && mkdir -p "$folder/$name"
  if (cd "$folder/$name" && check "$name") >"$folder/$name.log" 2>&1; then
    echo "$name passes"
  else
    echo "$name fails: see $folder/$name.log"
    status=1
  fi
done
exit $status
