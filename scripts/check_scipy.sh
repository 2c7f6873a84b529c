#!/usr/bin/env bash
# Runs SciPy's own tests of scipy.sparse under accelerate(). Each argument is a release of SciPy.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

for release in "$@"; do
  folder=$root/build/scipy/$release
  [[ -x $folder/bin/python ]] || "${PYTHON:-python3}" -m venv "$folder"
  "$folder/bin/python" -m pip install --quiet "scipy==$release.*" ml_dtypes threadpoolctl \
    hypothesis pytest pytest-xdist
  # With its own settings, and not this project's.
  printf '[pytest]\n' > "$folder/pytest.ini"
  (cd "$folder" && PYTHONPATH=$root/python:$root/tests/python/exchange \
    bin/python -m pytest -q --numprocesses 2 --dist worksteal -m "not slow" --disable-warnings \
    -p scipy_suite --pyargs scipy.sparse)
done
