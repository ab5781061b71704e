PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SENTENCE = "A kíváncsi kutyák megugatták a fekete macskát."

.PHONY: demo test test-fast test-install lint

# Parses a sentence with a ready model, then exports that model and parses the sentence through gRPC.
demo: $(VENV)/demo.installed
	$(BIN)/uv pip install --quiet --no-deps --python $(BIN)/python models/*.whl
	echo $(SENTENCE) | $(BIN)/tfcharparse parse hu --input text | $(BIN)/tfcharparse view
	$(BIN)/tfcharparse export hu demo/export
	: > demo/address
	$(BIN)/tfcharparse serve demo/export --port 0 >> demo/address & trap "kill $$!" EXIT; \
	until [ -s demo/address ]; do kill -0 $$! || exit 1; sleep 0.2; done; \
	echo $(SENTENCE) | $(BIN)/tfcharparse parse --server "$$(awk '{print $$NF}' demo/address)" --input text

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
