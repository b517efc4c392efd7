# Builds the matrix in wheelforge.toml. A tag publishes it. Other runs are rehearsals, which also keep the
# caches warm: a tag can only read those of the default branch, and GitHub drops them after a week unused.
name: Release

on:
  push:
    tags: ["v*"]
  schedule:
    - cron: "7 2 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  matrix:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      jobs: ${{ steps.expand.outputs.jobs }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/wheelforge
        with:
          cache: ""
      - id: expand
        name: Expand the matrix
        run: |
          jobs=$(wheelforge matrix --github)
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"

  build:
    name: ${{ matrix.id }}
    needs: matrix
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.matrix.outputs.jobs) }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build and prove
        uses: ./.github/actions/wheelforge
        with:
          only: ${{ matrix.id }}
          cache: ${{ matrix.id }}
          artifact: dist-${{ matrix.id }}

  site:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/wheelforge
        with:
          cache: ""
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          path: built
      - name: Check every proof, and write the site and its mirror
        run: wheelforge publish built/* --to site --sources
      - uses: actions/upload-artifact@v7
        with:
          name: site
          path: site
          compression-level: 0
          overwrite: true
          retention-days: ${{ github.ref_type == 'tag' && 90 || 3 }}

  publish:
    if: github.ref_type == 'tag'
    needs: site
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/wheelforge
        with:
          cache: ""
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          path: built
      - name: Publish the release
        run: wheelforge publish built/* --to "github:$GITHUB_REPOSITORY@$GITHUB_REF_NAME"
        env:
          GITHUB_TOKEN: ${{ github.token }}

  # The variable IMAGE names the repository to push to, as REGISTRY/OWNER/NAME in lower case.
  images:
    if: github.ref_type == 'tag'
    needs: publish
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: x86_64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/wheelforge
        with:
          cache: ""
      - name: Build the toolchain image, and have it build and prove a recipe
        run: |
          image=$(wheelforge image)
          docker tag "$image" toolchain
          docker run --rm --user "$(id -u):$(id -g)" -v "$PWD:/work" toolchain build tests/tiny --python 3.11
      - name: Push it
        if: vars.IMAGE != ''
        run: |
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag toolchain "$IMAGE:$GITHUB_REF_NAME-$ARCH"
          docker push "$IMAGE:$GITHUB_REF_NAME-$ARCH"
        env:
          IMAGE: ${{ vars.IMAGE }}
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
