# Builds the files of a release, and attaches them to a draft. This workflow is linted, but has not been run.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the tools
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          pip install 'maturin[zig]' auditwheel cargo-zigbuild
      # zig links against glibc 2.28, the oldest that ROCm runs on.
      - name: Build the wheel
        run: maturin build --release --zig --compatibility manylinux_2_28 --out dist
      - name: Check the wheel
        run: |
          auditwheel show dist/*.whl
          pip install dist/*.whl
          wavelake query examples/sample/baseline
      - name: Build the converter alone
        run: |
          cargo zigbuild --release --locked --no-default-features --target x86_64-unknown-linux-gnu.2.28
          tar -czf dist/wavelake-convert-only-x86_64-linux.tar.gz LICENSE -C target/x86_64-unknown-linux-gnu/release wavelake
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
