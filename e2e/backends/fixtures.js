// Rings and enclaves as operators run them: real processes, reached by onion names through SOCKS.

import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { lookup } from '#sdk/lookup/index.js';
import { Ring } from '#sdk/lookup/ring/placement.js';
import { RING_FILE, RING_ROUTES } from '#sdk/wire/ring.js';
import { openFile } from '#sdk/wire/signed-file.js';
import { sampleIdentity } from '#service/demo/sample-descriptors.js';
import { runPostern, startPostern } from '../../dist/e2e/support/command.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import { MEASUREMENT, mockGramine } from '../../service-node/test/support/gramine.js';
import { testRoot } from '../../service-node/test/support/quotes.js';

export const ROOT = testRoot(Math.floor(Date.now() / 1000));
export const TEST_ROOT = { attestationRoot: ROOT.digest };
export const eventually = (read) => expect.poll(read, { intervals: [300] });

/** `hook` is `test.afterEach` or `test.afterAll`. */
export function useFixtures(hook) {
  const undo = [];
  hook(async () => {
    for (const step of undo.splice(0)) await step();
  });
  return () => openFixtures((step) => undo.unshift(step));
}

async function openFixtures(keep) {
  const folder = await mkdtemp(join(tmpdir(), 'postern-backends-'));
  keep(() => rm(folder, { recursive: true }));
  const sites = {};
  const tor = await startFakeOnion(sites);
  keep(tor.close);
  const socks = `127.0.0.1:${tor.socksPort}`;

  /** A place for a directory. `lie` alters its answers to a ring's queries. */
  async function newServer() {
    const [port, { address }] = [await reservePort(), sampleIdentity()];
    const server = { host: address, url: `http://${address}/`, data: join(folder, address) };
    const liar = await listenOnLoopback((request, response) => {
      relay(port, request, response, server.lie).catch(() => response.destroy());
    });
    keep(liar.close);
    sites[address] = port;
    server.startLying = (lie) => {
      server.lie = lie;
      sites[address] = lie ? liar.port : port;
    };
    server.start = async (...flags) => {
      if (flags.length > 0) server.flags = flags;
      const where = ['directory', '--listen', `${port}`, '--data', server.data];
      server.run = await startPostern([...where, ...server.flags], /listening/);
      keep(server.run.stop);
    };
    return server;
  }

  /** The flags for an enclave on a machine of its own. */
  function machine(claims) {
    const gramine = mockGramine(join(folder, sampleIdentity().address), ROOT, claims);
    keep(gramine.close);
    return ['--enclave', gramine.command, '--collateral', gramine.collateral];
  }

  /** With `machines`, the ring requires enclaves, and each member gets those claims in its quotes. */
  async function startRing(machines) {
    const members = [];
    while (members.length < 5) members.push(await newServer());
    const [settings, key, out] = ['toml', 'key', 'signed'].map((it) => `${members[0].data}.${it}`);
    const lines = ['sync-seconds = 1', machines ? `enclave = "${MEASUREMENT}"` : ''];
    await writeFile(
      settings,
      [...lines, ...members.map(({ url }) => `[[member]]\nurl = "${url}"`)].join('\n'),
    );
    const url = (
      await runPostern('ring', 'sign', settings, '--key', key, '--out', out)
    ).stdout.trim();
    const trust = machines ? TEST_ROOT : {};
    await Promise.all(
      members.map((member, at) => {
        const flags = ['--ring', out, '--member', member.url + new URL(url).hash, '--socks', socks];
        return member.start(
          ...flags,
          ...(machines ? [...machine(machines[at]), ...flagsFor(trust)] : []),
        );
      }),
    );
    const [, signer] = /#ring=(\w+)/.exec(url);
    const { lists } = openFile(RING_FILE, await readFile(out, 'utf8'), signer);
    // A ring of five has a single block.
    const [{ database }] = new Ring(lists[0]).blocks();
    return { members, database, ...clientOf(url, trust) };
  }

  function clientOf(url, trust = {}) {
    const via = ['--directory', url, '--socks', socks, ...flagsFor(trust)];
    return {
      url,
      command: (...words) => runPostern(...words, ...via),
      find: ({ address }) => lookup(address, { directories: [url], socks, ...trust }),
      async publish({ address, text }) {
        const file = join(folder, `${address}.descriptor`);
        await writeFile(file, text);
        return runPostern('publish', file, ...via);
      },
    };
  }

  return { folder, keep, sites, tor, socks, newServer, machine, startRing, clientOf };
}

function flagsFor({ attestationRoot, allowSimulated }) {
  return [
    ...(attestationRoot ? ['--attestation-root', attestationRoot] : []),
    ...(allowSimulated ? ['--allow-simulated'] : []),
  ];
}

async function relay(port, request, response, lie) {
  const body = request.method === 'POST' ? Buffer.concat(await request.toArray()) : undefined;
  const reply = await fetch(`http://127.0.0.1:${port}${request.url}`, {
    method: request.method,
    body,
  });
  const answer = Buffer.from(await reply.arrayBuffer());
  const isQuery = reply.ok && request.url.startsWith(RING_ROUTES.query);
  response.writeHead(reply.status).end(isQuery && lie ? lie(answer) : answer);
}

/** The URLs of a ring's servers with that outcome. */
export function whichAre(outcome, { directories: [{ servers }] }) {
  return servers.filter((server) => server.outcome === outcome).map(({ url }) => url);
}
