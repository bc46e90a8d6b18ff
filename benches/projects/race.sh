#!/usr/bin/env bash
# Runs PROGRAM-llvm and PROGRAM-clew in turn, five times. Fails if they print otherwise, and gives the best time of each.
# Usage: race.sh PROGRAM [ARGUMENT...]
set -euo pipefail
program=$1
shift
declare -A best
for way in llvm clew llvm clew llvm clew llvm clew llvm clew; do
  start=$(date +%s%N)
  "./$program-$way" "$@" >"$program-$way.txt"
  taken=$((($(date +%s%N) - start) / 1000000))
  if ((taken < ${best[$way]:-taken + 1})); then best[$way]=$taken; fi
done
cmp "$program-llvm.txt" "$program-clew.txt"
echo "$program: ${best[clew]} ms by Clew, ${best[llvm]} ms by LLVM"
