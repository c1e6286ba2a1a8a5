# Every target sets up what it needs in .venv, around the torch of $(PYTHON) if that has one.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
BUILD := build/cmake
export PATH := $(BIN):$(PATH)

SETUP := bash .ci/setup $(shell command -v $(PYTHON))
# On a terminal the build counts its files by itself. A log gets the compiler's lines.
INSTALL = $(BIN)/python -m pip install $$(test -t 2 && echo --quiet || echo --verbose) --no-build-isolation --no-deps --force-reinstall \
	--config-settings=build-dir=$(BUILD) --config-settings=cmake.define.DROPCAST_BUILD_TESTS
SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.cpp' '*.cu' '*.h' ':!third_party')

.PHONY: demo test test-slow test-packaging test-sanitizers test-measuring test-newest benchmark lint format \
	wheel test-release install install-with-tests

demo: install
	$(BIN)/python examples/demo.py

test: install-with-tests
	$(BUILD)/tests/cpp/dropcast_tests
	CPP_EXAMPLE=$(CURDIR)/$(BUILD)/examples/cpp/train_text $(BIN)/python -m pytest -q -n auto --maxprocesses 8 -m 'not packaging and not slow'

test-slow: install-with-tests
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 -m slow

# One at a time, so that each build finds the last one's objects in ccache.
test-packaging: install-with-tests
	$(SETUP) ccache
	CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_NOHASHDIR=1 \
		$(BIN)/python -m pytest -q -m packaging

test-sanitizers:
	$(SETUP) tests
	bash .ci/sanitize $(BIN)/python

test-measuring: install-with-tests
	$(BIN)/python -m pytest -s --measure tests/project/test_docs.py -k measuring

test-newest:
	INSTALL_WITH_UV=1 $(SETUP) tests
	bash .ci/newest $(BIN)/python

wheel:
	INSTALL_WITH_UV=1 $(SETUP) wheel
	bash .ci/wheel $(BIN)/python

test-release: wheel
	$(SETUP) tests
	bash .ci/release $(BIN)/python

benchmark: install
	$(SETUP) models
	$(BIN)/python benchmarks/run.py --compile loops

lint: install-with-tests
	$(SETUP) lint
	clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m ruff check
	$(BIN)/python -m mypy
	bash .ci/tidy $(BUILD) $(filter-out %.h,$(SOURCES))

format:
	$(SETUP) lint
	clang-format -i $(SOURCES)
	$(BIN)/python -m ruff format

install:
	$(SETUP)
	@echo "Building dropcast; the first time takes a few minutes."
	$(INSTALL)=OFF .

install-with-tests:
	$(SETUP) models stacks tests
	@echo "Building dropcast and its tests; the first time takes a few minutes."
	$(INSTALL)=ON .
