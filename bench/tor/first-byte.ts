/** The time to the first byte of a first visit, with the descriptor by PIR and from an HSDir. */

import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectThrough, type JoinedTor } from '../../e2e/support/patched-tor.js';
import { poll } from '../../sdk-ts/common/async.js';
import { lookup } from '../../sdk-ts/lookup/index.js';
import { duration, median, type Result } from '../measure.js';
import { onStage } from './stage.js';

const ROUNDS = 11;
/** Tor puts off a new identity that comes sooner than ten seconds after the last. */
const BETWEEN_IDENTITIES_MS = 10_500;
/** For it to build circuits ahead again. */
const SETTLE_MS = 2000;

export function firstByte(): AsyncGenerator<Result> {
  return onStage(async function* ({ onion, service, directory, gateData, ...stage }) {
    const place = [
      '--listen',
      new URL(directory.origin).host,
      '--data',
      join(gateData, '../records'),
    ];
    await stage.start(['directory', ...place], /directory listening/);
    await stage.startGate(
      '--publish-to',
      directory.origin,
      '--onion-keys',
      join(service.folder, 'onion'),
    );
    const isPublished = async (): Promise<boolean> =>
      (await lookup(onion, { directories: [directory.origin] })).published;
    await poll(isPublished, AbortSignal.timeout(60_000));

    const [plain, behindProxy] = [
      await stage.joinClient(),
      await stage.joinClient('FetchHidServDescriptors 0'),
    ];
    const proxy = await stage.start(
      [
        'proxy',
        '--listen',
        '0',
        '--tor-control',
        behindProxy.controlAddress,
        '--directory',
        directory.onion,
      ],
      /listening on \S+:(\d+)\n/,
    );
    const visitTwice = async ({ control }: JoinedTor, port: number): Promise<number[]> => {
      await control.command('SIGNAL NEWNYM');
      await sleep(SETTLE_MS);
      return [await secondsToFirstByte(port, onion), await secondsToFirstByte(port, onion)];
    };

    const rounds: Record<'pir' | 'hsdir', number[]>[] = [];
    while (rounds.length <= ROUNDS) {
      const pause = sleep(BETWEEN_IDENTITIES_MS);
      const hsdir = await visitTwice(plain, plain.socksPort);
      rounds.push({ hsdir, pir: await visitTwice(behindProxy, Number(proxy.match[1])) });
      await pause;
    }
    rounds.shift();
    for (const [at, visit] of ['a first visit', 'a new circuit, descriptor at hand'].entries()) {
      const [pir, hsdir] = (['pir', 'hsdir'] as const).map((way) =>
        median(rounds.map((round) => round[way][at] ?? Number.NaN)),
      ) as [number, number];
      yield {
        name: `First byte on ${visit}: by PIR, against an HSDir (elapsed)`,
        ours: duration(pir),
        peer: duration(hsdir),
        outcome: `${((pir - hsdir) * 1000).toFixed(0)} ms more`,
      };
    }
  });
}

async function secondsToFirstByte(socksPort: number, onion: string): Promise<number> {
  const began = performance.now();
  const socket = await connectThrough(socksPort, onion, AbortSignal.timeout(60_000));
  socket.write(`GET / HTTP/1.1\r\nHost: ${onion}\r\n\r\n`);
  const [reply] = await once(socket.resume(), 'data');
  socket.destroy();
  if (!String(reply).startsWith('HTTP/1.1 200')) throw new Error('the site did not answer');
  return (performance.now() - began) / 1000;
}
