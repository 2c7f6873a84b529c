# Each target sets up what it needs, inside this checkout, and does nothing that is already done.

PYTHON ?= python3
BIN := .venv/bin
BUILD := build/dev
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CXX_FILES = $(shell find include src python/bindings tests examples -name '*.[ch]pp')
CHECKED_BUILDS := $(addprefix check-,thread fuzz clang highway includes aarch64)
# torch-PyG: the oldest that are supported, a pair between, and whatever is newest.
VERSIONS := 2.9-2.6 2.11-2.7 newest
SCIPY_VERSIONS := 1.13 1.17
CCACHE := $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

.PHONY: demo test lint format docs bench bench-layers bench-scipy bench-sampling bench-avx2 bench-scaling extension system clean
.PHONY: coverage check-address check-tidy check-versions check-scipy check-originals check-install check-huge check-no-avx $(CHECKED_BUILDS)
.PHONY: wheel site check-macos check-windows check-operators check-triton test-gpu bench-gpu own-extension
.NOTPARALLEL:

demo: GRAPH ?= $(wildcard ../shared/data/graphs/coauthor-cs)
demo: extension
	$(BIN)/python examples/label_propagation.py $(GRAPH)

# Runs a command that keeps one core busy beside another, and fails if either does.
beside = $(1) & $(2); status=$$?; wait $$! && exit $$status

# Two processes share the Python tests, so a thread that waits must sleep and not spin.
PYTEST = OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -q --numprocesses 2 --dist worksteal
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error

test: $(BUILD)/build.ninja
	$(call beside,$(MAKE) -s .venv/test.installed,cmake --build $(BUILD) --parallel $(JOBS))
	$(CTEST) --test-dir $(BUILD)
	$(PYTEST) --both-sides=all

lint: .venv/build.installed .venv/test.installed .venv/lint.installed
	@scripts/system_packages.sh lint
	$(BIN)/python scripts/check_layers.py
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	@echo clang-format; clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(BIN)/mypy

check-tidy: $(BUILD)/build.ninja
	@scripts/system_packages.sh tidy
	$(BIN)/python scripts/tidy.py --jobs $(JOBS) $(BUILD) \
	  $(filter-out src/platform/windows/%,$(filter %.cpp,$(CXX_FILES)))

format: .venv/lint.installed
	@scripts/system_packages.sh lint
	$(BIN)/ruff check --select I,RUF022 --fix --quiet
	$(BIN)/ruff format --quiet
	@clang-format-19 -i $(CXX_FILES)

docs: extension .venv/test.installed .venv/lint.installed
	cd tests/python && ../../$(BIN)/python -m grid.table
	$(BIN)/python scripts/api_reference.py
	$(BIN)/python scripts/core_stub.py
	$(BIN)/ruff check --select I --fix --quiet python/sprat/_core.pyi
	$(BIN)/ruff format --quiet python/sprat/_core.pyi

# A whole run rewrites its part of docs/performance.md. For less: make bench ARGS="--input pubmed"
bench bench-layers bench-scipy bench-avx2 bench-scaling: extension .venv/test.installed .venv/bench.installed
bench:
	$(BIN)/python -m bench $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m bench.page build/bench.json)
	$(if $(ARGS),,$(BIN)/python -m bench.small_graphs --page)
	$(if $(ARGS),,$(BIN)/python -m bench.sparse_programs --page)

bench-layers:
	$(BIN)/python -m bench.layers $(or $(ARGS),--page)

bench-scipy:
	$(BIN)/python -m bench.scipy_jobs $(or $(ARGS),--page)
	$(if $(ARGS),,$(BIN)/python -m bench.partial_products --page)

bench-avx2:
	SPRAT_ISA=avx2 ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2 $(BIN)/python -m bench \
	  --input 'amazon|Enron|usroads|law-1M' --json build/bench-avx2.json

bench-scaling:
	$(BIN)/python -m bench.scaling cores --page
	SPRAT_CACHE_MB=12000 $(BIN)/python -m bench.scaling size --page

wheel: .venv/package.installed
	scripts/build_wheels.sh

site: extension .venv/test.installed .venv/site.installed
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

check-install: wheel
	scripts/check_install.sh

check-versions: extension
	PYTHON=$(PYTHON) scripts/check_versions.sh $(VERSIONS)

check-scipy: extension
	PYTHON=$(PYTHON) scripts/check_scipy.sh $(SCIPY_VERSIONS)

CONDA = micromamba create --yes --quiet --channel conda-forge --prefix

# The real torch_scatter, torch_sparse and pyg-lib, with the torch that conda-forge built them for.
ORIGINALS := build/originals/bin/python
build/originals/installed: requirements/originals.txt | .venv/created
	$(CONDA) $(CURDIR)/$(@D) --file $< \
	  python=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_python_version())')
	$(ORIGINALS) -m pip install --quiet $$(grep -hE '^(torch_geo|matplotlib|ml_d|rich|threadp)' requirements/*.txt)
	@touch $@

check-originals: extension .venv/test.installed build/originals/installed
	$(ORIGINALS) tests/python/pytorch/originals.py write build/originals/results.pickle
	$(BIN)/python -m sprat run tests/python/pytorch/originals.py compare build/originals/results.pickle

bench-sampling: extension build/originals/installed
	PYTHONPATH=$(CURDIR)/python $(ORIGINALS) -m bench.sampling $(or $(ARGS),--page)

# Triton stays out of .venv, where torch.compile would import it in every test.
WITH_TRITON = PYTHONPATH=$(CURDIR)/build/triton/packages TRITON_CACHE_DIR=$(CURDIR)/build/triton/cache
build/triton/installed: requirements/triton.txt | .venv/created
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $(@D)/packages --requirement $<
	@touch $@

check-triton: extension .venv/test.installed build/triton/installed
	@rm -rf build/triton/launches && mkdir build/triton/launches
	$(WITH_TRITON) TRITON_INTERPRET=1 SPRAT_LAUNCHES=build/triton/launches $(PYTEST) tests/python/gpu
	$(WITH_TRITON) $(BIN)/python tests/python/gpu/compile_launches.py build/triton/launches

# A machine with a GPU has its own PyTorch, so these use $(PYTHON) and install nothing in it.
own-extension: system
	$(PYTHON) -m pip install --quiet --upgrade --no-deps --target build/own .
	cp build/own/sprat/_core*.so python/sprat

test-gpu:
	PYTHONPATH=$(CURDIR)/python $(PYTHON) -m pytest -q tests/python/gpu $(ARGS)

bench-gpu:
	PYTHONPATH=$(CURDIR)/python $(PYTHON) -m bench.gpu $(ARGS)

check-operators: extension .venv/test.installed
	$(PYTEST) tests/python/pytorch/every_operator.py

check-huge: extension .venv/test.installed
	$(BIN)/python -m pytest -q -rs -m huge tests/python/promises tests/python/pytorch/test_conv_layers.py

define build_preset
	@scripts/system_packages.sh $(1)
	cmake --preset $(1) $(CCACHE)
	cmake --build build/$(1) --parallel $(JOBS)
endef

# A copy of the package in build/PRESET/package, around that preset's extension.
define copy_package
	@rm -rf build/$(1)/package && mkdir build/$(1)/package
	@cp -R python/sprat build/$(1)/package
	@cp build/$(1)/python/bindings/_core*.so build/$(1)/package/sprat
endef

# The C++ tests, or the fuzzers, as the preset of that name builds them.
$(CHECKED_BUILDS): check-%: system
	$(call build_preset,$*)
	$(CTEST) --test-dir build/$*

# Highway and fast_float are headers alone, so the host's copies serve every target.
build/headers/installed:
	$(CONDA) $(CURDIR)/$(@D) --no-deps libhwy=1.4 fast_float=8
	@touch $@

build/libraries/macos/installed: PLATFORM := osx-arm64
build/libraries/windows/installed: PLATFORM := win-64
build/libraries/%/installed:
	CONDA_OVERRIDE_OSX=13.3 CONDA_OVERRIDE_WIN=10 \
	  $(CONDA) $(CURDIR)/$(@D) --platform $(PLATFORM) zlib libiconv
	@touch $@

check-macos: system .venv/cross.installed build/headers/installed build/libraries/macos/installed
	$(call build_preset,macos)

check-windows: export WINEDEBUG = -all
check-windows: export WINEPREFIX = $(CURDIR)/build/windows/wine
check-windows: export WINEPATH = $(CURDIR)/build/libraries/windows/Library/bin
check-windows: system .venv/cross.installed build/headers/installed build/libraries/windows/installed
	$(call build_preset,windows)
	wineboot --init
	$(CTEST) --test-dir build/windows

# Python is not built with the sanitizer, so its runtime is loaded first, and cannot look for leaks.
# A report ends the process, so pytest must not be holding back the standard error.
check-address: system .venv/build.installed .venv/test.installed
	$(call build_preset,address)
	$(CTEST) --test-dir build/address
	$(call copy_package,address)
	LD_PRELOAD="$$(clang++-19 -print-file-name=libclang_rt.asan-$$(uname -m).so)" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=$(CURDIR)/build/address/package \
	  $(PYTEST) --capture=sys -m moved --ignore=tests/python/pytorch --both-sides=core

# The tests that are left out repeat the others' lines, and unoptimised they take most of the time.
coverage: export LLVM_PROFILE_FILE = $(CURDIR)/build/coverage/profiles/%4m.profraw
coverage: system .venv/build.installed .venv/test.installed
	$(call build_preset,coverage)
	@rm -rf build/coverage/profiles
	$(CTEST) --test-dir build/coverage
	$(call copy_package,coverage)
	PYTHONPATH=$(CURDIR)/build/coverage/package $(PYTEST) --both-sides=all \
	  -k 'not (test_promises or test_memory or test_sparse_gradients or gigabytes)'
	$(BIN)/python scripts/line_coverage.py build/coverage --least 97

check-no-avx: $(BUILD)/build.ninja
	@scripts/system_packages.sh no-avx
	cmake --build $(BUILD) --parallel $(JOBS) --target sprat_tests
	qemu-x86_64 -cpu qemu64 $(BUILD)/tests/cpp/sprat_tests --gtest_brief=1

extension: $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS) --target _core

clean:
	rm -rf build python/sprat/*.so

system:
	@PYTHON=$(PYTHON) scripts/system_packages.sh build

$(BUILD)/build.ninja: CMakePresets.json .venv/build.installed | system
	cmake --preset dev $(CCACHE)
	@touch $@

.venv/%.installed: requirements/%.txt | .venv/created
	$(BIN)/python -m pip install --quiet --requirement $<
	@touch $@

# The environment imports the package from where it stands, so an edit needs no install.
.venv/created: | system
	$(PYTHON) -m venv .venv
	@echo "$(CURDIR)/python" > "$$($(BIN)/python -c \
	  'import sysconfig; print(sysconfig.get_path("purelib"))')/sprat.pth"
	@touch $@
