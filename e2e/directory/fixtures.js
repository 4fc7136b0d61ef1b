// One private Tor network with a directory and three sites, run by the `postern` command.

import { generateKeyPairSync } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, request as forward } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { base32nopad } from '@scure/base';
import { createSampleSite } from '#service/demo/site/site.js';
import { startPostern } from '../../dist/e2e/support/command.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import { joinSharedNetwork } from '../../dist/e2e/support/shared-network.js';

const LISTENING = /listening on http:\/\/(\S+) /;

/** Tor needs its targets first, and the commands need tor. So `origin` is asked at each request. */
const relayTo = (origin) => (request, response) => {
  if (origin() === undefined) return response.writeHead(503).end();
  const { method, headers } = request;
  const onward = forward(origin() + request.url, { method, headers, agent: false }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.rawHeaders)),
  );
  request.pipe(onward.on('error', () => response.destroy()));
};

/**
 * - `directory` stands behind a gate under siege.
 * - `site` has a gate that publishes its descriptor and keys, and a second gate with other keys.
 * - `mirrored` has a gate that publishes nothing. The directory mirrors its descriptor.
 * - `locked` admits only the holder of `clientKey`, and is in no directory yet.
 *
 * A test can answer in a site's place by setting its `answer`. `keep` is given a function that undoes each step.
 */
export async function startFixtures(keep) {
  const fixtures = { published: new Set() };
  const folder = await mkdtemp(join(tmpdir(), 'postern-directory-'));
  keep(() => rm(folder, { recursive: true }));

  const origins = {};
  const guarded = async (options, usually) => {
    const intercept = (gate) => (request, response) =>
      (site.answer ?? usually ?? gate)(request, response);
    const site = await startGuardedSite({ price: 4, intercept, ...options });
    keep(site.close);
    return site;
  };
  fixtures.toHonestGate = relayTo(() => origins.gate);
  fixtures.directory = await guarded({ site: createServer(relayTo(() => origins.directory)) });
  fixtures.site = await guarded({}, fixtures.toHonestGate);
  fixtures.mirrored = await guarded({ mode: 'open' });

  const target = ({ port }) => `127.0.0.1:${port}`;
  const network = await joinSharedNetwork({
    directory: { target: target(fixtures.directory) },
    site: { target: target(fixtures.site) },
    mirrored: { target: target(fixtures.mirrored), proofOfWork: true },
  });
  keep(network.stop);
  const { onions, service, socksPort } = network;
  const socks = `127.0.0.1:${socksPort}`;
  const torControl = ['--tor-control', `127.0.0.1:${service.controlPort}`];
  await service.control.subscribe('HS_DESC_CONTENT', ([{ block }]) =>
    fixtures.published.add(block),
  );
  const locked = await addLockedService(service.control, target(fixtures.mirrored));

  const run = async (name, ...flags) => {
    const place = ['--listen', '127.0.0.1:0', '--data', join(folder, name)];
    const command = await startPostern([name, ...place, ...flags, ...torControl], LISTENING);
    keep(command.stop);
    origins[name] = `http://${command.match[1]}`;
  };
  await writeFile(join(folder, 'mirror'), `${onions.mirrored}\n`);
  await run('directory', '--capacity', '16', '--price', '8', '--mirror', join(folder, 'mirror'));
  const upstream = await listenOnLoopback(createSampleSite());
  keep(upstream.close);
  await run(
    'gate',
    ...['--upstream', `http://${target(upstream)}`, '--mode', 'siege', '--price', '4'],
    ...['--publish-to', `http://${onions.directory}`, '--socks', socks],
    ...['--onion-keys', network.keyFolders.site],
  );
  return Object.assign(fixtures, { network, onions, origins, socks, locked, folder });
}

async function addLockedService(control, target) {
  const { x, d } = generateKeyPairSync('x25519').privateKey.export({ format: 'jwk' });
  const [publicKey, clientKey] = [x, d].map((it) =>
    base32nopad.encode(Buffer.from(it, 'base64url')),
  );
  const [{ text }] = await control.command(
    `ADD_ONION NEW:ED25519-V3 Flags=V3Auth,DiscardPK Port=80,${target} ClientAuthV3=${publicKey}`,
  );
  return { address: `${text.replace('ServiceID=', '')}.onion`, clientKey };
}
