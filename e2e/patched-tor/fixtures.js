// One private Tor network, with stock and patched tors at both ends, run by the `postern` command.

import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { runPostern, startPostern } from '../../dist/e2e/support/command.js';
import {
  joinPatchedService,
  joinPatchedTor,
  PATCHED_TOR,
} from '../../dist/e2e/support/patched-tor.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import { joinSharedNetwork } from '../../dist/e2e/support/shared-network.js';

export const GREETING = 'hello from behind the gate';

/** Resolves to what curl printed, or to its exit status. Each `user` has circuits of its own. */
export function curl(socksPort, onion, { user = randomUUID(), seconds = 100 } = {}) {
  const proxy = ['--proxy', `socks5h://127.0.0.1:${socksPort}`, '--proxy-user', `${user}:secret`];
  const args = ['--disable', '--silent', '--noproxy', '', '--max-time', `${seconds}`, ...proxy];
  return new Promise((resolve) => {
    execFile('curl', [...args, `http://${onion}/`], (error, stdout) =>
      resolve(error?.code ?? stdout),
    );
  });
}

/**
 * - `stock` is a service on a stock tor, which the directory mirrors.
 * - `patched` is one on a patched tor. It publishes to relays and to the directory.
 * - `unlisted` is a gate with a patched tor of its own, which publishes to the directory alone.
 * - `visitor` is the patched client for `postern proxy`, and `stranger` one for tests to steer.
 *
 * `keep` is given a function that undoes each step.
 */
export async function startFixtures(keep) {
  const folder = await mkdtemp(join(tmpdir(), 'postern-patched-'));
  keep(() => rm(folder, { recursive: true }));
  const site = await listenOnLoopback((_, response) => response.end(GREETING));
  keep(site.close);
  const at = {};
  for (const name of ['directory', 'stock', 'patched']) at[name] = await reservePort();

  const network = await joinSharedNetwork({
    directory: { target: `127.0.0.1:${at.directory}` },
    stock: { target: `127.0.0.1:${at.stock}`, proxyProtocol: true },
  });
  keep(network.stop);
  const kept = async (starting) => {
    const it = await starting;
    keep(it.stop);
    return it;
  };
  const start = (args, ready, environment) => kept(startPostern(args, ready, environment));
  const gateArgs = (name, ...flags) => [
    ...['gate', '--upstream', `http://127.0.0.1:${site.port}`, '--data', join(folder, name)],
    ...['--price', '1', '--admin', '127.0.0.1:0', ...flags],
  ];
  const behind = (name, control) => [
    ...['--listen', `${at[name]}`, '--proxy-protocol', '--tor-control', control],
  ];

  const stockControl = `127.0.0.1:${network.service.controlPort}`;
  await writeFile(join(folder, 'mirror'), network.onions.stock);
  await writeFile(join(folder, 'extra'), `${network.torrc}PublishHidServDescriptors 0\n`);
  const [patched, visitor, stranger, stockGate] = await Promise.all([
    kept(joinPatchedService(network, at.patched)),
    kept(joinPatchedTor(network, ['FetchHidServDescriptors 0'])),
    kept(joinPatchedTor(network, ['MaxClientCircuitsPending 256'])),
    start(gateArgs('stock', ...behind('stock', stockControl)), /gate listening/),
    start(
      [
        ...['directory', '--listen', `${at.directory}`, '--data', join(folder, 'directory')],
        ...['--capacity', '16', '--mirror', join(folder, 'mirror'), '--tor-control', stockControl],
      ],
      /directory listening/,
    ),
  ]);

  const publishing = ['--publish-to', `http://127.0.0.1:${at.directory}`];
  const unlistedGate = await start(
    gateArgs('unlisted', '--onion', '--torrc-extra', join(folder, 'extra'), ...publishing),
    /^http:\/\/(\w+\.onion)$/m,
    { PATH: [dirname(PATCHED_TOR), process.env.PATH].join(delimiter) },
  );

  const fixtures = {
    ...{ network, folder, patched, visitor, stranger, stockGate, unlistedGate },
    onions: { ...network.onions, patched: patched.onion, unlisted: unlistedGate.match[1] },
    directoryOrigin: `http://127.0.0.1:${at.directory}`,

    /** Starts the gate of `patched`, in place of the one that runs. */
    async startGate(...flags) {
      await fixtures.gate?.stop();
      fixtures.gate = await start(
        gateArgs(
          'patched',
          ...behind('patched', patched.controlAddress),
          ...['--onion-address', patched.onion, '--onion-keys', patched.keys],
          ...publishing,
          ...flags,
        ),
        /(?=.*checking tokens in introductions)(?=.*gate listening)/s,
      );
    },

    async startProxy(...flags) {
      await fixtures.proxy?.stop();
      const ways = ['--listen', '0', '--tor-control', visitor.controlAddress];
      fixtures.proxy = await start(
        ['proxy', ...ways, '--directory', network.onions.directory, ...flags],
        /proxy listening on socks5h:\/\/127\.0\.0\.1:(\d+)\n/,
      );
      return Number(fixtures.proxy.match[1]);
    },

    async status(name = 'patched') {
      return JSON.parse(
        (await runPostern('status', '--json', '--data', join(folder, name))).stdout,
      );
    },
  };
  await fixtures.startGate();
  return fixtures;
}
