PYTHON ?= python3
BIN := .venv/bin

# Without compiled bytecode, every process that a test starts would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: app demo test lint wheel lowest

demo: .venv/core
	$(BIN)/groupwork demo

# One thread for each worker, or PyTorch's threads spend their time waiting for each other.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile

lint: .venv/all node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# Builds the self-contained folder dist/groupwork/, and tries it.
app: | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt uv
	UV=$(BIN)/uv PYTHON=$(BIN)/python bash bundle/build

# Builds the wheel, and tries it without PyTorch in a clean environment outside the checkout.
wheel: .venv/all
	BIN=$(abspath $(BIN)) bash .ci/wheel

# Tries the lowest version that pyproject.toml allows of each dependency, without PyTorch. Old versions warn
# about each other, so warnings are no errors here.
LOWEST_TESTS := tests/cli tests/data tests/formats/tables tests/reports tests/learning/test_estimator.py \
	tests/learning/test_ngrams.py tests/learning/test_svm.py tests/classroom/store/test_taps.py \
	tests/released/test_released_talk.py
lowest: .venv/all
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct -e ".[text]"
	$(BIN)/uv pip install --quiet --python .venv/lowest httpx2 hypothesis playwright pympi-ling pytest
	.venv/lowest/bin/pytest -q -W default --disable-warnings $(LOWEST_TESTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

# pip brings PyTorch, since it honours a machine's own choice of build; uv is quicker for the rest.
.venv/all: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt uv torch
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e ".[networks,language,speech,cluster,test]"
	touch $@

node_modules: package.json
	npm ci --silent
	touch $@
