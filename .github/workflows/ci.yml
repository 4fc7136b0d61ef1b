name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Test on ${{ matrix.node }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - node: Node 20
            command: .ci/run
          - node: the bundled Node
            command: npm run test:bundled-node
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      # As root on Debian, the tests install tor, the browsers, Redis, nginx and Caddy by themselves.
      image: node:20-bookworm
      # These let them make a network namespace that has only loopback, and mount a disk to fill.
      options: --init --shm-size=1g --cap-add=SYS_ADMIN --cap-add=NET_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install rustup, with which the set-up gets its own Rust
        run: |
          curl --proto '=https' --tlsv1.2 -sSf -o /tmp/rustup-init.sh https://sh.rustup.rs
          sh /tmp/rustup-init.sh -y --no-modify-path --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      # Firefox will not run as root in a home folder that another user owns.
      - run: chown root "$HOME"
      - if: matrix.node == 'the bundled Node'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ${{ matrix.command }}
