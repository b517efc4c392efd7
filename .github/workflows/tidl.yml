# Builds and proves TI's fork of ONNX Runtime, which is marked "not yet built" until this has passed.
name: TIDL

on:
  schedule:
    - cron: "41 3 * * 2"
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
        # One release for each commit.
        release: ["10_00_00_03", "10_01_00_01", "10_01_00_02", "11_02_04_00", "11_02_16_00"]
        arch: [aarch64, x86_64]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install wheelforge
        run: |
          python3 -m venv .venv
          .venv/bin/pip install .
      - name: Build and prove
        run: .venv/bin/wheelforge build onnxruntime --tidl ${{ matrix.release }} --arch ${{ matrix.arch }} --python 3.10,3.12
        env:
          WHEELFORGE_CACHE: ${{ runner.temp }}/cache
      - name: Keep the wheels, the archive and their records
        uses: actions/upload-artifact@v7
        with:
          name: tidl-${{ matrix.release }}-${{ matrix.arch }}
          path: dist
      - name: Keep the logs
        if: failure() || cancelled()  # a job that runs out of time is cancelled
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ matrix.release }}-${{ matrix.arch }}
          path: ${{ runner.temp }}/cache/wheelforge-v1/logs
