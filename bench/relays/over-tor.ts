/** What relays add to a lookup when every link is a circuit to an onion service. */

import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { startPostern } from '../../e2e/support/command.js';
import { reservePort } from '../../e2e/support/ports.js';
import { poll } from '../../sdk-ts/common/async.js';
import { lookup } from '../../sdk-ts/lookup/index.js';
import { DIRECTORY_ROUTES } from '../../sdk-ts/wire/directory.js';
import { systemClock } from '../../service-node/common/clock.js';
import { sampleDescriptor } from '../../service-node/demo/sample-descriptors.js';
import { startPrivateNetwork } from '../../service-node/demo/tor-network/private-network.js';
import { type Card, makeCard, signCards } from '../../service-node/relay/cards.js';
import { duration, elapsedSecondsEach, median, type Result } from '../measure.js';

const ROUNDS = 7;
const RELAYS = ['entry', 'middle', 'exit'] as const;
type Name = (typeof RELAYS)[number] | 'directory';
type Keep = (undo: () => unknown) => void;

export async function* overTor(): AsyncGenerator<Result> {
  const undo: (() => unknown)[] = [];
  try {
    const keep: Keep = (step) => undo.unshift(step);
    const { socksPort, address, directory, via } = await startRelays(keep);
    const meter = await startMeter(socksPort, keep);
    async function measure(via?: string): Promise<{ seconds: number; bytes: number }> {
      meter.bytes = 0;
      const seconds = await elapsedSecondsEach(1, async () => {
        const found = await lookup(address, { directories: [directory], socks: meter.socks, via });
        if (!found.published) throw new Error('the record was not found');
      });
      return { seconds, bytes: meter.bytes };
    }

    const rounds: Record<'relayed' | 'direct', { seconds: number; bytes: number }>[] = [];
    while (rounds.length <= ROUNDS)
      rounds.push({ direct: await measure(), relayed: await measure(via) });
    // In the first, the relays also dial each other.
    rounds.shift();
    const kilobytes = (bytes: number): string => `${(bytes / 1000).toFixed(1)} KB`;
    for (const [what, unit, format] of [
      ['A lookup over 3 relays and Tor, against Tor alone (elapsed)', 'seconds', duration],
      ["The same, in bytes at the client's SOCKS port", 'bytes', kilobytes],
    ] as const) {
      const relayed = median(rounds.map((round) => round.relayed[unit]));
      const direct = median(rounds.map((round) => round.direct[unit]));
      const outcome = `${(relayed / direct).toFixed(1)} times as much`;
      yield { name: what, ours: format(relayed), peer: format(direct), outcome };
    }
  } finally {
    for (const step of undo) await step();
  }
}

async function startRelays(
  keep: Keep,
): Promise<{ socksPort: number; address: string; directory: string; via: string }> {
  const folder = await mkdtemp(join(tmpdir(), 'postern-bench-'));
  keep(() => rm(folder, { recursive: true }));
  const services = {} as Record<Name, { target: string }>;
  for (const name of [...RELAYS, 'directory'] as const) {
    services[name] = { target: `127.0.0.1:${await reservePort()}` };
  }
  const { socksPort, onions, stop } = await startPrivateNetwork({ services });
  keep(stop);
  async function start(command: string, name: Name, ...flags: string[]): Promise<void> {
    const place = ['--listen', services[name].target, '--data', join(folder, name)];
    keep((await startPostern([command, ...place, ...flags], /listening/)).stop);
  }

  await start('directory', 'directory');
  const [{ address, text }, local] = [sampleDescriptor(), `http://${services.directory.target}`];
  await fetch(`${local}${DIRECTORY_ROUTES.publish}`, { method: 'POST', body: text });
  const isPublished = async () => (await lookup(address, { directories: [local] })).published;
  await poll(isPublished, AbortSignal.timeout(60_000));

  const cards: Card[] = [];
  for (const name of RELAYS) {
    const directory = name === 'exit' ? onions.directory : undefined;
    const facts = { url: `http://${onions[name]}/`, family: name, directory };
    cards.push(await makeCard(join(folder, name), facts, systemClock()));
  }
  const out = join(folder, 'list');
  const { signer } = await signCards(
    cards,
    { key: join(folder, 'key'), out, days: 1 },
    systemClock(),
  );
  for (const name of RELAYS) {
    const flags = ['--list', out, '--signer', signer, '--socks', `127.0.0.1:${socksPort}`];
    if (name === 'exit') flags.push('--directory', services.directory.target);
    await start('relay', name, ...flags);
  }
  return {
    socksPort,
    address,
    directory: onions.directory,
    via: `${onions.entry}#relays=${signer}`,
  };
}

/** Stands in front of a SOCKS port, and counts what passes either way. */
async function startMeter(port: number, keep: Keep): Promise<{ socks: string; bytes: number }> {
  const meter = { socks: '', bytes: 0 };
  const server = createServer({ noDelay: true }, (socket) => {
    const onward = connect({ host: '127.0.0.1', port, noDelay: true });
    pipeline(socket, onward, socket, () => {});
    for (const side of [socket, onward]) {
      side.on('data', ({ length }) => {
        meter.bytes += length;
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  keep(() => server.close());
  meter.socks = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return meter;
}
