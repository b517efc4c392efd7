# Runs every test that is marked slow. pytest's own collection makes the jobs, so no list is kept here.
name: Slow tests

on:
  schedule:
    - cron: "11 1 * * 6"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  shards:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      jobs: ${{ steps.collect.outputs.jobs }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: pip install --quiet --editable '.[dev]'
      - id: collect
        name: Collect the slow tests
        run: |
          jobs=$(python scripts/shards.py)
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"

  test:
    name: ${{ matrix.name }}
    needs: shards
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      max-parallel: 10  # each starts with an empty cache, and the mirrors are not ours
      matrix: ${{ fromJSON(needs.shards.outputs.jobs) }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Make room, since only 14 GB are promised
        run: sudo rm -rf /usr/local/lib/android /usr/local/.ghcup /usr/share/dotnet /usr/share/swift /opt/hostedtoolcache/CodeQL
      - name: Install what only the slow tests need
        run: sudo apt-get update -q && sudo apt-get install -qy --no-install-recommends qemu-system-arm cpio
      - name: Test
        run: |
          echo "$TESTS" > "$RUNNER_TEMP/tests"
          sudo env "PATH=$PATH" .ci/run -m slow -rs "@$RUNNER_TEMP/tests"
        env:
          TESTS: ${{ matrix.tests }}
