PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
SANITIZED := build/sanitized-tree
CORPUS := $(abspath build/corpus)
FUZZ_R_FILES := -m tests.fuzz_r_files $(CORPUS) -max_total_time=120 -timeout=30 -len_control=0 -max_len=64
# Python itself is not instrumented, hence the preload and no leak check.
SANITIZED_PYTHON = cd $(SANITIZED) && PYTHONPATH=$$PWD PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" $(BIN)/python
# cython-lint runs pycodestyle by name.
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-windows test-arm lint docs wheel kernels bench compare fuzz sanitize vignettes clean

demo: kernels
	$(BIN)/python vignettes/quick_start.py

test: kernels $(VENV)/.dev
	$(BIN)/python -m pytest -q -n auto

# The recorded cases on another platform, from x86-64 Debian. TESTS holds other arguments for pytest.
test-windows test-arm: $(VENV)/.base
	tests/platforms/run.sh $(@:test-%=%) $(TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/cython-lint $$(find rflex -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(MAKE) docs

# The reference comes from the imported package, hence the kernels.
docs: kernels $(VENV)/.dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

# Linux only. The wheel is built from the sdist, so nothing stray in the clone gets into it.
wheel: $(VENV)/.base
	$(BIN)/pip install -q build auditwheel abi3audit
	rm -rf dist build/wheel
	RFLEX_ONLY=none $(BIN)/python -m build --sdist --outdir dist
	RFLEX_ABI3=1 $(BIN)/pip wheel --no-deps --no-cache-dir --wheel-dir build/wheel dist/*.tar.gz
	$(BIN)/abi3audit --strict --summary build/wheel/*.whl
	$(BIN)/auditwheel repair --patcher none --wheel-dir dist build/wheel/*.whl

kernels: $(VENV)/.base
	$(BIN)/python setup.py -q build_ext --inplace
	$(BIN)/python -m compileall -q rflex

# These two need R: name its Rscript in RSCRIPT unless it is on the PATH.
bench: kernels $(VENV)/.dev
	$(BIN)/python -m benchmarks

compare: kernels $(VENV)/.dev
	$(BIN)/python -m tests.compare

fuzz: kernels $(VENV)/.dev
	$(BIN)/pip install -q atheris
	$(BIN)/python -m tests.fuzz_formulas -max_total_time=120
	mkdir -p $(CORPUS)
	$(BIN)/python $(FUZZ_R_FILES)

# In a copy, so that the ordinary kernels stay. ASan hides coverage from the fuzzer, which replays what `fuzz` found.
sanitize: fuzz
	mkdir -p $(SANITIZED)
	git ls-files -z --cached --others --exclude-standard | xargs -0 cp -pu --parents -t $(SANITIZED)
	cd $(SANITIZED) && RFLEX_SANITIZE=1 $(BIN)/python setup.py -q build_ext --inplace
	$(SANITIZED_PYTHON) -m pytest -q -n auto --capture=sys -m "not limits_memory"
	$(SANITIZED_PYTHON) $(FUZZ_R_FILES)

vignettes: kernels $(VENV)/.dev
	$(BIN)/python vignettes/render.py

clean:
	rm -rf build dist *.egg-info
	find rflex \( -name '*.so' -o -name '*.pyd' \) -delete

# pip installs the dependencies and no kernel, so that `kernels` can rebuild just what has changed.
$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	RFLEX_ONLY=none $(BIN)/pip install -q -e ".[build]"
	touch $@

$(VENV)/.dev: $(VENV)/.base
	RFLEX_ONLY=none $(BIN)/pip install -q --no-build-isolation -e ".[dev]"
	touch $@
