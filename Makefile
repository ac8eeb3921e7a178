PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test setup bench schemas

demo: setup
	$(BIN)/guidebuilder demo --out musterstadt --replace

test: setup
	@sh scripts/install-test-tools.sh
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

setup: $(UV)
	@sh scripts/install-pango.sh $(PYTHON)
	$(UV) sync --locked --quiet --python $(PYTHON)

bench: setup
	$(BIN)/python benchmarks/fit.py
	$(BIN)/python benchmarks/evidence.py
	$(BIN)/python benchmarks/challengers.py
	$(BIN)/python benchmarks/documents.py
	$(BIN)/python benchmarks/assess.py
	$(BIN)/python benchmarks/commands.py

schemas: setup
	$(BIN)/python scripts/write_schemas.py

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet "uv>=0.14,<0.15"
