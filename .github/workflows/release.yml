name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # Debian 12's tar, gzip, dpkg and binutils, so that anybody can get the same bytes.
      image: node:20-bookworm
      # These let the tests make a network namespace that has only loopback.
      options: --init --cap-add=SYS_ADMIN --cap-add=NET_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The files are dated by the last commit, and git will not read another user's clone.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      # For the bundled Node, and for Rust.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: npm run release
      - run: npm run test:release
        env:
          CI: "true"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release/

  # What Mozilla's reviewers do: an extension from x86-64 and Node 20 is rebuilt on ARM64 with Node 24.
  rebuild:
    needs: build
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: unzip -q postern-*-source.zip -d source
      - run: node scripts/build-extension.js
        working-directory: source
      - run: cmp postern-*.xpi source/dist/xpi/postern.xpi

  draft:
    if: github.ref_type == 'tag'
    needs: rebuild
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: sha256sum --check SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" ./* --draft --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
