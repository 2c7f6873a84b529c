#!/usr/bin/env bash
# Runs the PyTorch layer's tests on other releases: each argument is TORCH-PYG, or `newest`.
set -euo pipefail
cd "$(dirname "$0")/.."

for pair in "$@"; do
  wanted=(torch torch_geometric)
  [[ $pair == newest ]] || wanted=("torch==${pair%-*}.*" "torch_geometric==${pair#*-}.*")
  python=build/versions/$pair/bin/python
  [[ -x $python ]] || "${PYTHON:-python3}" -m venv "build/versions/$pair"
  "$python" -m pip install --quiet --upgrade "${wanted[@]}" --requirement requirements/build.txt \
    --requirement <(grep --invert-match ^torch requirements/test.txt)
  "$python" -m pip list 2>/dev/null | grep ^torch
  OMP_WAIT_POLICY=passive PYTHONPATH=$PWD/python \
    "$python" -m pytest -q --numprocesses 2 --dist worksteal tests/python/pytorch
done
