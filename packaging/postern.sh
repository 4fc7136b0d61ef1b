#!/bin/sh
# Runs Postern on the Node that came with it, wherever the folder is and whatever links lead here.
script=$(readlink -f -- "$0") || exit 1
home=${script%/bin/*}
# The loader finds Node's libraries through /proc, which a chroot may lack.
[ -e /proc/self/exe ] || export LD_ORIGIN_PATH="$home/node/bin"
exec "$home/node/bin/node" "$home/dist/service-node/cli/main.js" "$@"
