# Each target sets up what it needs in $(VENV). They need only Python 3.11 or later, a C compiler and make.
PYTHON ?= python3
VENV ?= .venv
PROCESSES ?= 2
BIN = $(VENV)/bin
NATIVE = $(shell find src -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: example test lint answers benchmark build clean

example: build
	$(BIN)/pyspk submit examples/word_count.py README.md

test: build $(VENV)/.test
	$(BIN)/pytest --numprocesses=$(PROCESSES) $(TESTS)

lint: build $(VENV)/.lint
	PATH="$(abspath $(BIN)):$$PATH" ci/lint

# It needs Java, for real PySpark.
answers:
	ci/answers $(CASES)

benchmark: build $(VENV)/.test
	$(BIN)/pytest benchmarks --timeout=0 --benchmark-columns=min,median,rounds $(BENCHMARKS)
	$(if $(BENCHMARKS),,ci/servers benchmarks/servers)

build: $(VENV)/.installed

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'pip>=25.1'
	touch $@

$(VENV)/.build $(VENV)/.test $(VENV)/.lint $(VENV)/.servers: $(VENV)/.%: pyproject.toml $(VENV)/.created
	$(BIN)/pip install --quiet --group $*
	touch $@

$(VENV)/.installed: setup.py $(NATIVE) $(VENV)/.build
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

clean:
	rm -rf build dist src/pyspk/_vendor/sqlglot $(VENV)
	find src -name '*.so' -delete
