/** A private Tor network with a patched service behind a gate, a directory and patched clients. */

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type RunningCommand, startPostern } from '../../e2e/support/command.js';
import {
  type JoinedTor,
  joinPatchedService,
  joinPatchedTor,
} from '../../e2e/support/patched-tor.js';
import { reservePort } from '../../e2e/support/ports.js';
import { listenOnLoopback } from '../../e2e/support/servers.js';
import { startPrivateNetwork } from '../../service-node/demo/tor-network/private-network.js';

export interface Stage {
  onion: string;
  service: JoinedTor;
  gateData: string;
  /** The directory as an onion service, and on loopback. */
  directory: { onion: string; origin: string };
  joinClient(...lines: string[]): Promise<JoinedTor>;
  start(args: string[], ready: RegExp): Promise<RunningCommand>;
  startGate(...flags: string[]): Promise<RunningCommand>;
}

export async function* onStage<Result>(
  play: (stage: Stage) => AsyncGenerator<Result>,
): AsyncGenerator<Result> {
  const undo: (() => unknown)[] = [];
  try {
    yield* play(await build((step) => undo.unshift(step)));
  } finally {
    for (const step of undo) await step();
  }
}

async function build(keep: (undo: () => unknown) => void): Promise<Stage> {
  const kept = async <It extends { stop(): unknown }>(starting: Promise<It>): Promise<It> => {
    const it = await starting;
    keep(() => it.stop());
    return it;
  };
  const folder = await mkdtemp(join(tmpdir(), 'postern-bench-'));
  keep(() => rm(folder, { recursive: true }));
  const site = await listenOnLoopback((_, response) => response.end('ok'));
  keep(site.close);
  const [gatePort, directoryAt] = [await reservePort(), `127.0.0.1:${await reservePort()}`];
  const services = { directory: { target: directoryAt } };
  const network = await kept(startPrivateNetwork({ services }));
  const service = await kept(joinPatchedService(network, gatePort));

  const gateData = join(folder, 'gate');
  const start: Stage['start'] = (args, ready) => kept(startPostern(args, ready));
  const gate = [
    ...['gate', '--upstream', `127.0.0.1:${site.port}`, '--data', gateData],
    ...['--listen', `${gatePort}`, '--proxy-protocol', '--tor-control', service.controlAddress],
    ...['--onion-address', service.onion],
  ];
  return {
    onion: service.onion,
    service,
    gateData,
    directory: { onion: network.onions.directory, origin: `http://${directoryAt}` },
    joinClient: (...lines) => kept(joinPatchedTor(network, lines)),
    start,
    startGate: (...flags) => start([...gate, ...flags], /checking tokens in introductions/),
  };
}
