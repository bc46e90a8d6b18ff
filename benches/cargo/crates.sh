#!/usr/bin/env bash
# Runs the tests of popular crates, as crates.io has them, with `cargo clew test` and no fallback.
# Usage: crates.sh FOLDER [CRATE...]    FOLDER gets the sources, the logs and one target folder for all.
set -euo pipefail

# A crate, its version, and the arguments that pick its tests.
crates=(
  "anyhow 1.0.105 --lib --test test_*"
  "bytes 1.12.2 --test test_b*"
  "crc32fast 1.5.6"
  "hashbrown 0.17.2 --lib"
  "itoa 1.0.19"
  "memchr 2.8.4 --lib"
  "rayon 1.12.0 --lib"
  "regex 1.13.2 --tests"
  "serde_json 1.0.157 --tests"
  "sha2 0.10.9"
  "syn 3.0.12 --all-features --test test_[adglmstv]* --test test_pa*"
  "tokio 1.55.0 --features full,test-util --lib --test rt_threaded --test sync_mpsc --test task_panic --test time_sleep"
)

mkdir -p "$1" && cd "$1" && shift
export CARGO_TARGET_DIR=$PWD/target
# A test of anyhow expects no backtrace.
unset CLEW_FALLBACK RUST_BACKTRACE

fetch() {
  mkdir -p fetch/src && touch fetch/src/lib.rs
  printf '[workspace]\n[package]\nname = "fetch"\nedition = "2024"\n[dependencies]\n%s = "=%s"\n' "$1" "$2" > fetch/Cargo.toml
  (cd fetch && rm -f Cargo.lock && cargo vendor --quiet > /dev/null)
  mv "fetch/vendor/$1" "$1"
  printf '\n[workspace]\n' >> "$1/Cargo.toml"
  rm -f "$1/Cargo.lock"
  case $1 in
    # The package leaves this file out.
    regex) touch regex/tests/fuzz.rs ;;
    # The first is a placeholder, and only the tests that download Rust's repository use the others.
    syn)
      cargo remove --quiet --manifest-path syn/Cargo.toml --dev syn-test-suite
      cargo remove --quiet --manifest-path syn/Cargo.toml --dev --target 'cfg(not(miri))' flate2 reqwest tar
      ;;
  esac
}

status=0
for line in "${crates[@]}"; do
  read -r -a words <<< "$line"
  name=${words[0]}
  if [ $# -gt 0 ] && [[ " $* " != *" $name "* ]]; then
    continue
  fi
  [ -d "$name" ] || fetch "$name" "${words[1]}"
  outcome=ok
  (cd "$name" && cargo clew test --no-fail-fast "${words[@]:2}") > "$name.log" 2>&1 || { outcome=FAILED; status=1; }
  counts=$(awk '/^test result:/ { passed += $4; failed += $6 } END { print passed + 0, "passed,", failed + 0, "failed" }' "$name.log")
  echo "$name ${words[1]}: $outcome, $counts"
done
exit $status
