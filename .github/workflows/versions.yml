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
      - name: Build and prove
        uses: ./.github/actions/wheelforge
        with:
          args: build tflite --version ${{ matrix.version }} --arch ${{ matrix.arch }} --python 3.11
          artifact: tflite-${{ matrix.version }}-${{ matrix.arch }}
          cache: ""
