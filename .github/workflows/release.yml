# For a tag such as v0.2.0: builds the packages, tries each on its own kind of machine, and publishes them.
# Each job can be run again after a failure.
name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: scripts/dist
      - name: Check that the tag is the version
        run: test -f "dist/proof-${GITHUB_REF_NAME#v}-x86_64-linux.tar.gz"
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist
          overwrite: true

  try:
    needs: build
    strategy:
      matrix:
        machine: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.machine }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - run: |
          python3 -m venv venv
          venv/bin/pip install --no-index --find-links dist proof-harness
          venv/bin/proof run hermes --image python:3.12-slim

  publish:
    needs: try
    runs-on: ubuntu-24.04
    # PyPI must know this workflow and environment as a trusted publisher.
    environment: pypi
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber dist/*
          mkdir wheels
          cp dist/*.whl wheels
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
          skip-existing: true

  image:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx build --push --platform linux/amd64,linux/arm64 --file images/proof/Dockerfile \
            --tag "$image:${GITHUB_REF_NAME#v}" --tag "$image:latest" dist
        env:
          GH_TOKEN: ${{ github.token }}
