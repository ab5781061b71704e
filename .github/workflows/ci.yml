name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Supply tensorflow_model_server from the official image
        run: |
          .ci/tensorflow_model_server --version
          echo "$PWD/.ci" >> "$GITHUB_PATH"
      - run: .ci/run
      - run: make test-install
