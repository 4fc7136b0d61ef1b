#!/bin/sh
# Runs Postern on the Node that came with it, wherever the folder is and whatever links lead here.
script=$(readlink -f -- "$0") || exit 1
home=${script%/bin/*}
exec "$home/node/bin/node" "$home/dist/service-node/cli/main.js" "$@"
