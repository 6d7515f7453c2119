PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check
export PATH := $(BIN):$(PATH)

.PHONY: install demo test gpu

install: .venv/installed

demo: .venv/installed
	"$(BIN)/fairseq-graph" demo

test: .venv/installed-tests
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/pytest" -n 2 --dist loadfile

gpu: .venv/installed-tests
	benchmarks/gpu.sh "$(TREES)"

# fairseq finds `--user-dir fairseq_graph` only beside its own folder, so the checkout is linked there.
.venv/installed: requirements/run.txt requirements/fairseq.txt setup.cfg
	$(PYTHON) -m venv .venv
	$(PIP) "$$(grep '^torch==' requirements/run.txt)"
	$(PIP) -r requirements/run.txt
	$(PIP) --no-deps --require-hashes -r requirements/fairseq.txt
	$(PIP) --no-deps --editable .
	ln -sfn "$(CURDIR)/fairseq_graph" "$$(echo .venv/lib/python3*/site-packages)/fairseq_graph"
	touch $@

.venv/installed-tests: .venv/installed requirements/test.txt
	$(PIP) -r requirements/run.txt -r requirements/test.txt
	touch $@
