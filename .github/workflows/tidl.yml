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
      - name: Build and prove
        uses: ./.github/actions/wheelforge
        with:
          args: build onnxruntime --tidl ${{ matrix.release }} --arch ${{ matrix.arch }} --python 3.10,3.12
          artifact: tidl-${{ matrix.release }}-${{ matrix.arch }}
          cache: ""
