#!/usr/bin/env bash
# Installs the last commit in each way that the docs offer, outside the checkout, and runs it there.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$root" source
mkdir tmp
export TMPDIR=$work/tmp PIP_DISABLE_PIP_VERSION_CHECK=1 CMAKE_GENERATOR=Ninja
unset PYTHONPATH
if command -v ccache >/dev/null; then
  # Each build sits as deep in its sources as the others do, so they share their objects.
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$work SKBUILD_BUILD_DIR=build/wheel
  CCACHE_DIR=$(ccache --get-config cache_dir) && export CCACHE_DIR
fi

step() { echo "== $* (at $SECONDS s)"; }

check_python() {
  step "pip install $1"
  rm -rf env
  "$python" -m venv env
  env/bin/pip install --quiet --no-cache-dir "$1"
  printf 'source,target,weight\n0,1,2\n0,2,3\n2,0,4\n' > graph.csv
  env/bin/python -c 'import numpy; numpy.save("x.npy", [[1.0], [5.0], [2.0]])'
  env/bin/sprat convert graph.csv graph.npz
  env/bin/sprat matmul graph.npz x.npy --reduce max -o y.mtx.gz
  env/bin/sprat spy graph.npz -o plot.png
  env/bin/python - <<'PYTHON'
import pathlib, sys
import sprat
folder = pathlib.Path(sprat.__file__).parent
assert folder.is_relative_to(sys.prefix), folder
assert (folder / "py.typed").exists() and (folder / "_core.pyi").exists()
assert sprat.load("y.mtx.gz").tolist() == [[10], [0], [4]]
assert "libhwy" not in pathlib.Path("/proc/self/maps").read_text()
PYTHON
}

check_cpp() {
  local model=source/examples/cpp/model
  [[ $("$1/gcn_inference" $model/{graph,features,weights1,bias1,weights2,bias2}.mtx | xargs) == "1 1 1 0 0 0" ]]
}

# The demo and a PyG model, from the wheel for that Python. The clock leaves out PyTorch's install.
check_wheel() {
  step "the wheel on $("$1" --version)"
  rm -rf env
  "$1" -m venv env
  local start=$SECONDS
  env/bin/pip install --quiet "$root"/dist/*-"$2"-manylinux*.whl scipy
  env/bin/python source/examples/label_propagation.py
  local before_torch=$SECONDS
  env/bin/pip install --quiet --constraint source/requirements/test.txt torch
  start=$((start + SECONDS - before_torch))
  env/bin/pip install --quiet --constraint source/requirements/test.txt torch_geometric
  run_pyg_example
  echo "in $((SECONDS - start)) s"
  for imports in "torch, sprat" "sprat, torch"; do
    env/bin/python -c "import $imports; assert sprat.config()['openmp']"
  done
}

run_pyg_example() {
  local cora=$root/../shared/data/graphs/cora
  if [[ -d $cora ]]; then
    env/bin/python source/examples/gcn.py "$cora"
  else
    env/bin/python source/examples/new_layer.py
  fi
}

check_wheel "$root/build/manylinux/3.11/bin/python" cp311
check_wheel "$root/build/manylinux/3.12/bin/python" abi3

step "an sdist"
"$python" -m build --sdist --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
check_python dist/*.tar.gz
check_python "git+file://$work/source"
env/bin/pip install --quiet --constraint source/requirements/test.txt scipy torch torch_geometric
env/bin/python source/examples/label_propagation.py
run_pyg_example

step "the commands of docs/cpp.md: cmake --install, and find_package"
sed -n '/^```sh/,/^```$/{/^```/!p}' source/docs/cpp.md >commands.sh
(cd source && HOME=$work bash -e ../commands.sh >/dev/null)
check_cpp source/build/examples
rm -r source/build
mv .local moved
cmake -S source/examples/cpp -B found -DCMAKE_PREFIX_PATH="$work/moved" >/dev/null
cmake --build found >/dev/null
check_cpp found

step add_subdirectory
cmake -S source/examples/cpp -B source/build/added -DSPRAT_SOURCE_DIR="$work/source" >/dev/null
cmake --build source/build/added >/dev/null
check_cpp source/build/added
step "every install works"
