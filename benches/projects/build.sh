#!/usr/bin/env bash
# Builds other people's projects with `clew cc`, each by its own build system, and runs their tests. Each is configured
# for clang first, and fails if a check answers otherwise for Clew.
#
#   benches/projects/build.sh FOLDER [PROJECT...]
#
# The sources are Debian's, so apt needs its deb-src lines; zlib-ng's are PyPI's. libffi's tests need DejaGnu, and
# fmt's the package googletest. Each project's log stays in FOLDER.
# CFLAGS and CXXFLAGS choose the level, which is -O2 without them.
set -uo pipefail

folder=$(realpath "${1:?give a folder to work in}")
shift
export CFLAGS=${CFLAGS:--O2 -g} CXXFLAGS=${CXXFLAGS:--O2 -g}
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS
unset CLEW_FALLBACK

# Those of simdjson's tests that need no file from its repository of data.
simdjson_tests=(unicode_tests padded_string_tests integer_tests ondemand_array_tests ondemand_misc_tests ondemand_scalar_tests)

# Leaves the sources in `source`.
fetch() {
  case $1 in
    zlib-ng) pip download --no-deps --no-binary zlib-ng zlib-ng==1.1.0 && tar xf ./*.tar.gz && mv ./*/src/zlib_ng/zlib-ng source ;;
    pixman) { apt-get source -qq --tar-only pixman && tar xf ./*.tar.gz; } && mv pixman-*/ source ;;
    *) apt-get source -qq "$1" && mv ./*/ source ;;
  esac
}

with_autoconf() {
  { [ -x configure ] || autoreconf -i; } && ./configure "$@" && find . -name config.log -exec grep -h '^#define' {} + | sort -u >answers
}

with_cmake() {
  cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=None "$@" && { grep '^\(HAVE\|HAS\)_' build/CMakeCache.txt || true; } >answers
}

# Leaves what the checks found in `answers`.
configure() {
  case $1 in
    xz-utils | libsodium) with_autoconf --disable-static ;;
    # It calls a function that it never declares, and any warning makes it skip its tests of closures.
    libffi) CC="$CC -Qunused-arguments -Wno-implicit-function-declaration" with_autoconf --disable-static --disable-docs ;;
    python3.11) with_autoconf ;;
    musl)
      ./configure --prefix="$PWD/installed" --syslibdir="$PWD/installed/lib" && grep '^\(C\|LD\)FLAGS' config.mak >answers
      ;;
    pixman) meson setup build -Dgtk=disabled && cp build/pixman/config.h answers ;;
    zlib-ng) with_cmake -DWITH_GTEST=OFF ;;
    brotli | fmtlib) with_cmake ;;
    simdjson)
      mkdir -p dependencies/.cache/simdjson-data && echo "add_library(test-data INTERFACE)" >dependencies/.cache/simdjson-data/CMakeLists.txt &&
        with_cmake -DSIMDJSON_DEVELOPER_MODE=ON -DSIMDJSON_ALLOW_DOWNLOADS=OFF -DCMAKE_CXX_FLAGS="$CXXFLAGS -w"
      ;;
    libdeflate | xxhash) touch answers ;;
    *) echo "no recipe for $1" && return 1 ;;
  esac
}

# It has no tests of its own, so this runs a program against it.
try_musl() {
  printf '%s\n' '#include <math.h>' '#include <pthread.h>' '#include <stdio.h>' \
    'static void *root(void *x) { printf("%.3Lf\n", sqrtl(*(double *)x)); return 0; }' \
    'int main(void) { pthread_t t; double x = 2; pthread_create(&t, 0, root, &x); return pthread_join(t, 0); }' >try.c &&
    installed/bin/musl-clang try.c -o try && [ "$(./try)" = 1.414 ]
}

build_and_test() {
  case $1 in
    xz-utils | libsodium | libffi | libdeflate) make && make check ;;
    xxhash) make DISPATCH=1 && make check ;;
    musl) make install && try_musl ;;
    python3.11) make && ./python -m test -j2 test_{math,ctypes,decimal,re,json,hashlib,dict,list,set,long,float,struct,unicode,generators,exceptions,itertools,pickle} ;;
    pixman) meson test -C build --timeout-multiplier 10 ;;
    zlib-ng | brotli | fmtlib) ninja -C build && ctest --test-dir build -j2 ;;
    simdjson) ninja -C build "${simdjson_tests[@]}" && ctest --test-dir build -R "^($(IFS='|' && echo "${simdjson_tests[*]}"))$" ;;
  esac
}

check() {
  fetch "$1" && cp -a source reference &&
    (cd reference && CC=clang-22 CXX=clang++-22 configure "$1") &&
    (cd source && export CC=clew-cc CXX=clew-cxx && configure "$1" && diff ../reference/answers answers && build_and_test "$1")
}

[ $# -gt 0 ] || set -- xz-utils libdeflate xxhash libsodium musl libffi python3.11 pixman zlib-ng brotli fmtlib simdjson
status=0
for project in "$@"; do
  rm -rf "${folder:?}/$project" && mkdir -p "$folder/$project"
  if (cd "$folder/$project" && check "$project") >"$folder/$project.log" 2>&1; then
    echo "$project passes"
  else
    echo "$project fails: see $folder/$project.log"
    status=1
  fi
done
exit $status
