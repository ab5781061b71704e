PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-fast test-install lint

# Trains on the Turkish Web Treebank, scores its test set, exports the model and parses a sentence.
demo: $(VENV)/demo.installed
	$(BIN)/tfcharparse train --demo --set effort=8 --data-dir demo/data --output demo/model --resume
	$(BIN)/tfcharparse parse demo/model demo/data/turkish_web/test.conllu -o demo/test.conllu
	$(BIN)/tfcharparse evaluate demo/data/turkish_web/test.conllu demo/test.conllu
	$(BIN)/tfcharparse export demo/model demo/export
	echo "Çocuklar bahçede top oynuyor." | $(BIN)/tfcharparse parse demo/export --input text | $(BIN)/tfcharparse view

test: $(VENV)/test.installed
	$(BIN)/pytest -n 2 --dist worksteal

test-fast: $(VENV)/test.installed
	$(BIN)/pytest -n 2 -m "not install and not slow"

test-install: $(VENV)/test.installed
	$(BIN)/pytest -m install

lint: $(VENV)/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/%.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[$*]'
	touch $@
