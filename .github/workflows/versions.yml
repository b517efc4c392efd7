# Builds the pinned TensorFlow releases that are marked "not yet built".
name: Versions

on:
  schedule:
    - cron: "23 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        version: ["2.18.1", "2.21.0"]
        arch: [aarch64, armhf]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install wheelforge
        run: |
          python3 -m venv .venv
          .venv/bin/pip install .
      - name: Build
        run: .venv/bin/wheelforge build tflite --version ${{ matrix.version }} --arch ${{ matrix.arch }} --python 3.11
        env:
          WHEELFORGE_CACHE: ${{ runner.temp }}/cache
      - name: Keep the logs
        if: failure() || cancelled()  # a job that runs out of time is cancelled
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ matrix.version }}-${{ matrix.arch }}
          path: ${{ runner.temp }}/cache/wheelforge-v1/logs
