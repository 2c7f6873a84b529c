#!/usr/bin/env bash
# usage: tidy.sh BUILD_DIR FILE
# Runs clang-tidy on one SIMD target: on x86-64 that is AVX2, so that it sees the vector code.
set -euo pipefail

flags=(--extra-arg=-DSPRAT_ONE_TARGET --extra-arg=-UNDEBUG)
[[ $(uname -m) == x86_64 ]] && flags+=(--extra-arg=-march=x86-64-v3)
clang-tidy-19 --quiet -p "$1" "${flags[@]}" "$2" 2>&1 | sed '/^[0-9]* warnings* generated/d'
