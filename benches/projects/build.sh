#!/usr/bin/env bash
# Builds other people's projects with `clew cc`, each by its own build system, and runs their tests.
#
#   benches/projects/build.sh FOLDER [PROJECT...]
#
# The sources are Debian's, so apt needs its deb-src lines. Each project's log stays in FOLDER.
set -uo pipefail

folder=$(realpath "${1:?give a folder to work in}")
shift
export CC=${CC:-clew-cc} CXX=${CXX:-clew-cxx}
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS
unset CLEW_FALLBACK

with_configure() {
  { [ -x configure ] || autoreconf -i; } && ./configure "$@" && make && make check
}

# It has no tests of its own, so this runs a program against it.
musl() {
  ./configure --prefix="$PWD/installed" --syslibdir="$PWD/installed/lib" && make install &&
    printf '%s\n' '#include <math.h>' '#include <pthread.h>' '#include <stdio.h>' \
      'static void *root(void *x) { printf("%.3Lf\n", sqrtl(*(double *)x)); return 0; }' \
      'int main(void) { pthread_t t; double x = 2; pthread_create(&t, 0, root, &x); return pthread_join(t, 0); }' >try.c &&
    installed/bin/musl-clang try.c -o try && [ "$(./try)" = 1.414 ]
}

build() {
  case $1 in
    xz-utils | libsodium) with_configure --disable-static ;;
    # It calls a function that it never declares, and any warning makes it skip its tests of closures.
    libffi) CC="$CC -Qunused-arguments -Wno-implicit-function-declaration" with_configure --disable-static --disable-docs ;;
    libdeflate) make && make check ;;
    xxhash) make DISPATCH=1 && make check ;;
    musl) musl ;;
    python3.11) ./configure && make && ./python -m test -j2 test_math test_ctypes test_decimal test_re test_json test_hashlib ;;
    pixman) meson setup build -Dgtk=disabled && meson test -C build --timeout-multiplier 10 ;;
    *) echo "no recipe for $1" && return 1 ;;
  esac
}

[ $# -gt 0 ] || set -- xz-utils libdeflate xxhash libsodium musl libffi python3.11 pixman
status=0
for project in "$@"; do
  rm -rf "${folder:?}/$project" && mkdir -p "$folder/$project"
  if (cd "$folder/$project" && apt-get source -qq "$project" && cd ./*/ && build "$project") >"$folder/$project.log" 2>&1; then
    echo "$project passes"
  else
    echo "$project fails: see $folder/$project.log"
    status=1
  fi
done
exit $status
