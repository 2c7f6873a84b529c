#!/usr/bin/env bash
# Builds the manylinux wheels for this CPU into dist/, with no container, and audits them.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$PWD/build/manylinux
cpu=$(uname -m)
export PATH=$PWD/.venv/bin:$PATH

# provide NAME PACKAGE...
provide() {
  [[ -e $work/$1/installed ]] && return
  rm -rf "${work:?}/$1"
  micromamba create --yes --quiet --channel conda-forge --prefix "$work/$1" "${@:2}"
  touch "$work/$1/installed"
}

provide tools --file requirements/manylinux.txt "sysroot_linux-${cpu/x86_/}=2.28"
export CXX=$work/tools/bin/g++ CMAKE_PREFIX_PATH=$work/tools CMAKE_GENERATOR=Ninja
# Systems as old as glibc 2.28 lack C++20's library. This copy is hidden from PyTorch's.
echo '{ global: PyInit_*; sprat_*; local: *; };' >"$work/exports"
export LDFLAGS="-static-libstdc++ -Wl,--version-script=$work/exports"

rm -rf "$work/wheels" dist/*manylinux*.whl
for version in 3.11 3.12; do
  provide "$version" "python=$version" pip
  folder=$work/wheels/$version
  # The two builds share a folder, and so compile the library once.
  "$work/$version/bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$folder" \
    --config-settings "build-dir=$work/cmake" .
  # This compiler has whatever it links look for libraries in its own folder.
  wheel unpack --dest "$folder" "$folder"/*.whl
  patchelf --remove-rpath "$folder"/*/sprat/_core*.so
  wheel pack --dest-dir "$work/wheels" "$folder"/*/
done

auditwheel repair --plat "manylinux_2_28_$cpu" --only-plat --wheel-dir dist "$work"/wheels/*.whl
abi3audit --strict dist/*abi3*.whl
du -h dist/*.whl
