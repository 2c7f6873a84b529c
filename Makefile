# Each target sets up what it needs, inside this checkout, and does nothing that is already done.

PYTHON ?= python3
BIN := .venv/bin
BUILD := build/dev
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CXX_FILES = $(shell find include src python/bindings tests examples -name '*.[ch]pp')

.PHONY: demo test lint format docs bench check-install sanitize extension system clean
.NOTPARALLEL:

demo: extension
	$(BIN)/python examples/label_propagation.py $(GRAPH)

test: extension .venv/test.installed
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error
	$(BIN)/python -m pytest -q

lint: $(BUILD)/build.ninja .venv/test.installed .venv/lint.installed
	@scripts/system_packages.sh lint
	$(BIN)/python scripts/check_layers.py
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	@echo clang-format; clang-format-19 --dry-run --Werror $(CXX_FILES)
	@echo clang-tidy; printf '%s\n' $(filter %.cpp,$(CXX_FILES)) | \
	  xargs -P $(JOBS) -n 1 scripts/tidy.sh $(BUILD)

format: .venv/lint.installed
	@scripts/system_packages.sh lint
	$(BIN)/ruff check --select I,RUF022 --fix --quiet
	$(BIN)/ruff format --quiet
	@clang-format-19 -i $(CXX_FILES)

docs: extension .venv/test.installed
	cd tests/python && ../../$(BIN)/python -m grid.table

# As in: make bench ARGS="--family scatter --input pubmed"
bench: extension .venv/test.installed .venv/bench.installed
	$(BIN)/python -m bench $(ARGS)

check-install: .venv/package.installed
	scripts/check_install.sh

sanitize: system
	cmake --preset sanitize
	cmake --build build/sanitize --parallel $(JOBS)
	ctest --test-dir build/sanitize --output-on-failure --no-tests=error

extension: $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS) --target _core

clean:
	rm -rf build python/sprat/*.so

system:
	@PYTHON=$(PYTHON) scripts/system_packages.sh build

$(BUILD)/build.ninja: CMakePresets.json .venv/build.installed | system
	cmake --preset dev $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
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
