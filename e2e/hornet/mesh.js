// Relays as operators run them: real processes, reached by onion names through SOCKS.

import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { lookup } from '#sdk/lookup/index.js';
import { PACKET_KINDS } from '#sdk/wire/relay.js';
import { sampleDescriptor, sampleIdentity } from '#service/demo/sample-descriptors.js';
import { runPostern, startPostern } from '../../dist/e2e/support/command.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { reservePort } from '../../dist/e2e/support/ports.js';

const WIRETAP = new URL('wiretap.js', import.meta.url);

export const eventually = (read) => expect.poll(read, { intervals: [100] });

/**
 * The first relay is the entry. The last delivers to a directory and a site, and is a rendezvous.
 * `keep` is given what ends each part.
 */
export async function startMesh(count, keep) {
  const folder = await mkdtemp(join(tmpdir(), 'postern-hornet-'));
  keep(() => rm(folder, { recursive: true }));
  const ports = {};
  const tor = await startFakeOnion(ports);
  keep(tor.close);
  const socks = `127.0.0.1:${tor.socksPort}`;
  const [lossFile, list] = [join(folder, 'loss'), join(folder, 'relays.signed')];
  const lose = (share) => writeFile(lossFile, String(share));
  await lose(0);

  function place(port) {
    const host = sampleIdentity().address;
    ports[host] = port;
    return { host, port, url: `http://${host}/`, data: join(folder, host) };
  }

  /** It holds one record, and no onion name leads to it, so only a relay can reach it. */
  async function startDirectory() {
    const directory = {
      ...place(undefined),
      port: await reservePort(),
      record: sampleDescriptor(),
    };
    const { port, data, record } = directory;
    const run = await startPostern(
      ['directory', '--listen', `${port}`, '--data', data],
      /listening/,
    );
    keep(run.stop);
    await fetch(`http://127.0.0.1:${port}/tor/hs/3/publish`, { method: 'POST', body: record.text });
    const find = () => lookup(record.address, { directories: [`127.0.0.1:${port}`] });
    await eventually(async () => (await find()).published).toBe(true);
    return directory;
  }

  const [directory, gate] = [await startDirectory(), await startGuardedSite({ price: 1 })];
  keep(gate.close);
  const site = { ...gate, ...place(gate.port) };
  const relays = [];
  while (relays.length < count) relays.push(place(await reservePort()));
  const [entry, exit] = [relays[0], relays.at(-1)];

  const cards = await Promise.all(
    relays.map(async (relay) => {
      const sites = relay === exit ? ['--directory', directory.url, '--issuer', site.url] : [];
      const card = await runPostern(
        'relay',
        'card',
        '--data',
        relay.data,
        '--url',
        relay.url,
        ...sites,
      );
      await writeFile(`${relay.data}.card`, card.stdout);
      return `${relay.data}.card`;
    }),
  );
  const signed = await runPostern('relay', 'sign', ...cards, '--key', `${list}.key`, '--out', list);
  const [firstLine] = signed.stdout.split('\n');
  const via = (hops) => `${firstLine}&hops=${hops}`;

  for (const relay of relays) {
    const flags = ['--listen', relay.port, '--data', relay.data, '--list', list, '--socks', socks];
    flags.push('--signer', firstLine.split('=')[1], '--price', 1);
    if (relay === exit)
      flags.push('--directory', directory.port, '--issuer', gate.port, '--rendezvous');
    relay.tap = `${relay.data}.tap`;
    const env = { NODE_OPTIONS: `--import=${WIRETAP}`, TAP_FILE: relay.tap, LOSS_FILE: lossFile };
    relay.start = async () => {
      relay.run = await startPostern(['relay', ...flags.map(String)], /listening/, env);
      keep(relay.run.stop);
    };
  }
  await Promise.all(relays.map((relay) => relay.start()));

  /** What each relay has sent since the last call, idle packets aside. */
  const takeTaps = () =>
    Promise.all(
      relays.map(async ({ tap }) => {
        const lines =
          (await readFile(tap, 'utf8').catch(() => '')).match(/^[01] \S+(?=\n)/gm) ?? [];
        await writeFile(tap, '');
        return lines
          .map((line) => ({ isLost: line[0] === '1', bytes: Buffer.from(line.slice(2), 'base64') }))
          .filter(({ bytes }) => bytes[0] !== PACKET_KINDS.idle);
      }),
    );

  /** A second directory, served through the last relay. Its `url` is then its hidden address. */
  async function startHidden() {
    const hidden = await startDirectory();
    const flags = ['--via', via(3), '--rendezvous', exit.url, '--socks', socks];
    flags.push('--key', `${hidden.data}.key`, '--directory', `${hidden.port}`);
    const run = await startPostern(['relay', 'hide', ...flags], /hidden directory at (\S+)\n/);
    keep(run.stop);
    return { ...hidden, url: run.match[1], run };
  }

  const command = (hops, ...words) => runPostern(...words, '--via', via(hops), '--socks', socks);
  const parts = { folder, tor, socks, ports, relays, entry, exit, directory, site };
  return { ...parts, via, command, lose, takeTaps, startHidden };
}
