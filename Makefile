# Each target sets up what it needs, inside this checkout, and does nothing that is already done.

PYTHON ?= python3
BIN := .venv/bin
BUILD := build/dev
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CXX_FILES = $(shell find include src python/bindings tests examples -name '*.[ch]pp')
CHECKED_BUILDS := $(addprefix check-,address thread fuzz clang highway no-openmp aarch64)
TIDY = $(BIN)/python scripts/tidy.py --jobs $(JOBS) $(BUILD)
CCACHE := $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

.PHONY: demo test lint format docs bench bench-avx2 bench-scaling extension system clean
.PHONY: check-install check-huge check-no-avx $(CHECKED_BUILDS)
.NOTPARALLEL:

demo: extension
	$(BIN)/python examples/label_propagation.py $(GRAPH)

# Runs a command that keeps one core busy beside another, and fails if either does.
beside = $(1) & $(2); status=$$?; wait $$! && exit $$status

# Two processes share the Python tests, so a thread that waits must sleep and not spin.
test: $(BUILD)/build.ninja
	$(call beside,$(MAKE) -s .venv/test.installed,cmake --build $(BUILD) --parallel $(JOBS))
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -q --numprocesses 2 --dist worksteal

lint: $(BUILD)/build.ninja .venv/test.installed .venv/lint.installed
	@scripts/system_packages.sh lint
	$(BIN)/python scripts/check_layers.py
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	@echo clang-format; clang-format-19 --dry-run --Werror $(CXX_FILES)
	@echo mypy and clang-tidy; $(call beside,$(BIN)/mypy,$(TIDY) $(filter %.cpp,$(CXX_FILES)))

format: .venv/lint.installed
	@scripts/system_packages.sh lint
	$(BIN)/ruff check --select I,RUF022 --fix --quiet
	$(BIN)/ruff format --quiet
	@clang-format-19 -i $(CXX_FILES)

docs: extension .venv/test.installed
	cd tests/python && ../../$(BIN)/python -m grid.table
	$(BIN)/python scripts/api_reference.py

# A whole run rewrites its part of docs/performance.md. For less: make bench ARGS="--input pubmed"
bench bench-avx2 bench-scaling: extension .venv/test.installed .venv/bench.installed
bench:
	$(BIN)/python -m bench $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m bench.page whole build/bench.json)
	$(if $(ARGS),,$(BIN)/python -m bench.small_graphs --page)

bench-avx2:
	SPRAT_ISA=avx2 ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2 $(BIN)/python -m bench \
	  --input 'amazon|Enron|usroads|law-1M' --json build/bench-avx2.json
	$(BIN)/python -m bench.page avx2 build/bench-avx2.json

bench-scaling:
	$(BIN)/python -m bench.scaling cores --page
	SPRAT_CACHE_MB=12000 $(BIN)/python -m bench.scaling size --page

check-install: .venv/package.installed
	scripts/check_install.sh

check-huge: extension .venv/test.installed
	$(BIN)/python -m pytest -q -rs -m huge tests/python/promises

# The C++ tests, or the fuzzers, as the preset of that name builds them.
$(CHECKED_BUILDS): check-%: system
	@scripts/system_packages.sh $*
	cmake --preset $* $(CCACHE)
	cmake --build build/$* --parallel $(JOBS)
	ctest --test-dir build/$* --parallel $(JOBS) --output-on-failure --no-tests=error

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
