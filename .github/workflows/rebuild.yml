# What Mozilla's reviewers do: a release from x86-64 and Node 20 is rebuilt on ARM64 with Node 24.
name: Rebuild

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm run release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release/

  rebuild:
    needs: release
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
