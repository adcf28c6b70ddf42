name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          # The release notes are the commits since the last tag.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          # What is published is built from source alone.
          cache: false
      - run: make release
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          PACKAGE_HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
          PACKAGE_MAINTAINER: ${{ vars.PACKAGE_MAINTAINER }}
          HOMEBREW_TAP: ${{ vars.HOMEBREW_TAP }}
          # The workflow's own token cannot write to another repository.
          HOMEBREW_TAP_TOKEN: ${{ secrets.HOMEBREW_TAP_TOKEN }}
