#!/usr/bin/env bash
# Installs the missing system packages for `build`, `lint` or a check with apt, or else names them.
set -euo pipefail

missing=()
architecture=

# need "APT CONDA BREW" CHECK...: the package is missing unless the check passes.
need() {
  local names=$1
  shift
  "$@" >/dev/null 2>&1 || missing+=("$names")
}

has_header() {
  local prefix flags=()
  for prefix in "${CONDA_PREFIX:-}" "${HOMEBREW_PREFIX:-}"; do
    [[ -n $prefix ]] && flags+=("-I$prefix/include")
  done
  echo "#if !__has_include(<$1>)
#error
#endif" | "${CXX:-c++}" ${flags[@]+"${flags[@]}"} -E -x c++ -
}

# Debian alone splits LLVM into such packages.
need_llvm() { [[ ! -f /etc/debian_version ]] || need "$1" test -e "/usr/lib/llvm-19/lib/clang/19/$2"; }

column() { printf '%s\n' "${missing[@]}" | cut -d' ' -f"$1" | xargs; }

case ${1:-} in
  build)
    need "g++ cxx-compiler gcc" command -v "${CXX:-c++}"
    need "cmake cmake cmake" command -v cmake
    need "ninja-build ninja ninja" command -v ninja
    need "libhwy-dev libhwy highway" has_header hwy/highway.h
    need "libfast-float-dev fast_float fast_float" has_header fast_float/fast_float.h
    need "zlib1g-dev zlib zlib" has_header zlib.h
    need "libgtest-dev gtest googletest" has_header gtest/gtest.h
    need "python3-venv python python" "${PYTHON:-python3}" -c 'import ensurepip'
    need "python3-dev python python" "${PYTHON:-python3}" -c \
      'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
    ;;
  lint) need "clang-format-19 clang-format-19 llvm@19" command -v clang-format-19 ;;
  tidy) need "clang-tidy-19 clang-tools=19 llvm@19" command -v clang-tidy-19 ;;
  address | clang | coverage | fuzz)
    [[ $1 != coverage ]] || need "llvm-19 llvm-tools=19 llvm@19" command -v llvm-cov-19
    need "clang-19 clangxx=19 llvm@19" command -v clang++-19
    need_llvm "libclang-rt-19-dev compiler-rt=19 llvm@19" include/fuzzer
    ;;
  aarch64)
    architecture=arm64
    need "qemu-user - -" command -v qemu-aarch64
    need "g++-aarch64-linux-gnu - -" command -v aarch64-linux-gnu-g++
    for package in libgtest-dev libhwy-dev zlib1g-dev; do
      need "$package:arm64 - -" dpkg --status "$package:arm64"
    done
    ;;
  macos | windows)
    need "googletest - -" test -d /usr/src/googletest
    [[ $1 != windows ]] || need "wine - -" command -v wine
    [[ $1 != windows ]] || need "wine64 - -" dpkg --status wine64
    ;;
  no-avx) need "qemu-user - -" command -v qemu-x86_64 ;;
  thread | highway | includes) ;;
  *)
    echo "usage: $0 build|lint|CHECK" >&2
    exit 2
    ;;
esac

((${#missing[@]} > 0)) || exit 0

as_root=(env)
((EUID == 0)) || as_root=(sudo)
if command -v apt-get >/dev/null && command -v "${as_root[0]}" >/dev/null; then
  echo "Installing with apt: $(column 1)"
  [[ -z $architecture ]] || "${as_root[@]}" dpkg --add-architecture "$architecture"
  "${as_root[@]}" apt-get update -qq
  # shellcheck disable=SC2046  # one word for each package
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends $(column 1) >/dev/null
else
  cat >&2 <<EOF
Some system packages are missing. Install them with one of these, then run this again:
  apt install $(column 1)
  conda install -c conda-forge $(column 2)
  brew install $(column 3)
EOF
  exit 1
fi
