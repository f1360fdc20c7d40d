name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: All checks
    runs-on: ubuntu-latest
    # Ubuntu has no firefox-esr, and its Chromium is a snap.
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run

  systems:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        # The second is the newest for which every dependency has wheels.
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ".[dev]"
      # These come first, so that the workers of the tests find the kernels compiled.
      - run: segscore selftest
      - run: segscore demo -o "${{ runner.temp }}/demo"
      - run: segscore demo --task radiotherapy -o "${{ runner.temp }}/radiotherapy"
      - run: python -m pytest -n auto --dist worksteal
        env:
          # The tests read text without naming its encoding. The commands above run as they do for a user.
          PYTHONUTF8: "1"

  oldest:
    name: Oldest dependencies
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the lowest version of each dependency, and the tools
        run: |
          python -m pip install uv
          uv pip compile --quiet --resolution lowest-direct pyproject.toml -o "$RUNNER_TEMP/oldest.txt"
          # Overrides, since a linter asks for a newer Rich.
          uv pip install --system --overrides "$RUNNER_TEMP/oldest.txt" ".[dev]"
      - run: segscore selftest
      - run: segscore demo -o "${{ runner.temp }}/demo"
      - run: python -m pytest -n auto --dist worksteal
