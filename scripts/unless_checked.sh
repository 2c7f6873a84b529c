#!/usr/bin/env bash
# Runs `make TARGET`, unless it has passed on exactly this C++, with these build settings.
# A pass is recorded in .ci/checked/TARGET, which is committed with the C++ that it is of.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:?usage: $0 TARGET}
record=.ci/checked/$target
digest=$(
  git ls-files -z --cached --others --exclude-standard --deduplicate -- '*.[ch]pp' '*.cmake' \
    '*CMakeLists.txt' '*.clang-tidy' CMakePresets.json requirements/build.txt scripts/tidy.py |
    LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -d' ' -f1
) || digest=

if [[ -n $digest && -f $record && $(<"$record") == "$digest" ]]; then
  echo "$target: has passed on this C++"
  exit 0
fi
make "$target"
if [[ -n $digest ]]; then
  mkdir -p "${record%/*}"
  echo "$digest" >"$record"
fi
