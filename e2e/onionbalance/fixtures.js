// Real Onionbalance in front of two backends, each with a gate, on one Redis.

import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from '@playwright/test';
import { Program } from '#service/tor/program.js';
import { askServiceSettings, parseTorrc } from '#service/tor/torrc-reader.js';
import { quote } from '#service/tor/torrc-syntax.js';
import { runPostern, startPostern } from '../../dist/e2e/support/command.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { startRedis } from '../../dist/e2e/support/redis.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import { joinSharedNetwork } from '../../dist/e2e/support/shared-network.js';

/** With the authority. */
const RELAYS = 5;
/**
 * Onionbalance gives up unless it finds eight relays to publish to, and it waits for minutes. Its
 * `--is-testnet` would need time periods of 8 minutes. So Python sets these numbers as it starts.
 */
const PARAMETERS = `from onionbalance.hs_v3 import params
params.HSDIR_N_REPLICAS = ${RELAYS - 1}
params.HSDIR_SPREAD_STORE = 1
params.INITIAL_CALLBACK_DELAY = 3
params.FETCH_DESCRIPTOR_FREQUENCY = 10
params.PUBLISH_DESCRIPTOR_CHECK_FREQUENCY = 3
`;
const RULES = '[[rule]]\npath = "/which"\ntoken = "exempt"\n';

/**
 * Of the `backends`, `beside` has a gate beside an existing tor, and `own` a gate with `--onion`.
 * Each has a site that answers with that name. `keep` is given a function that undoes each step.
 */
export async function startFixtures(keep) {
  const folder = await mkdtemp(join(tmpdir(), 'postern-onionbalance-'));
  keep(() => rm(folder, { recursive: true }));
  const path = (...names) => join(folder, ...names);
  const write = (name, text) => writeFile(path(name), text, { mode: 0o600 }).then(() => path(name));
  const { front, key } = await makeFront(path('config'));
  await runPostern('certify', '--onion-keys', key, '--out', path('signers.json'));

  const reserve = async () => `127.0.0.1:${await reservePort()}`;
  const listen = await reserve();
  // A directory for each gate, so that one's work cannot pass for the other's.
  const directories = { own: { target: await reserve() }, beside: { target: await reserve() } };
  const network = await joinSharedNetwork({
    ...directories,
    backend: { target: listen, proxyProtocol: true, front },
  });
  keep(network.stop);
  await useLinesOfPostern(network, listen);
  const redis = await startRedis();
  keep(redis.close);
  const run = async (args, ready) => {
    const command = await startPostern(args, ready);
    keep(command.stop);
    return command;
  };
  const shared = [
    ...['--mode', 'siege', '--price', '4', '--config', await write('rules.toml', RULES)],
    ...['--store', redis.url, '--secret-file', path('secret'), '--signers', path('signers.json')],
  ];

  const startBackend = async (name, flags, ready) => {
    const place = ['--listen', directories[name].target, '--data', path(`${name}-directory`)];
    const server = ['directory', ...place, '--capacity', '16', '--price', '0'];
    const directory = (await run(server, /listening on (\S+) /)).match[1];
    const requests = [];
    const site = await listenOnLoopback(({ url, headers }, response) => {
      requests.push(`${headers.host}${url}`);
      response.end(name);
    });
    keep(site.close);
    const settings = [
      ...[...shared, '--data', path(name), '--publish-to', directory],
      ...['--upstream', `http://127.0.0.1:${site.port}`, ...flags],
    ];
    return { name, directory, requests, settings, gate: await run(['gate', ...settings], ready) };
  };

  await mkdir(path('own', 'onion'), { recursive: true, mode: 0o700 });
  await write('own/onion/ob_config', `MasterOnionAddress ${front}\n`);
  const extra = await write('extra', `${network.torrc}HiddenServiceOnionbalanceInstance 1\n`);
  const own = await startBackend('own', ['--onion', '--torrc-extra', extra], /\w{56}\.onion(?=\n)/);
  own.address = own.gate.match[0];
  const control = ['--tor-control', `127.0.0.1:${network.service.controlPort}`];
  const besideFlags = ['--listen', listen, '--proxy-protocol', ...control];
  const beside = await startBackend('beside', besideFlags, /gate listening/);
  beside.address = network.onions.backend;

  await expect.poll(own.gate.output).toContain('tor has published the address');
  const onionbalance = await startOnionbalance(network.service, folder, key, [own, beside]);
  keep(() => onionbalance.kill());
  return { front, network, onionbalance, backends: { own, beside } };
}

async function makeFront(folder) {
  await promisify(execFile)('onionbalance-config', ['--no-interactive', '--output', folder]);
  const name = (await readdir(folder)).find((it) => it.endsWith('.key'));
  return { front: name.replace(/key$/, 'onion'), key: join(folder, name) };
}

/** Gives the backend the lines that an operator would, in place of the test network's. */
async function useLinesOfPostern({ service, keyFolders }, listen) {
  const { stdout } = await runPostern(
    'torrc',
    '--listen',
    listen,
    '--onion-keys',
    keyFolders.backend,
  );
  const settings = await askServiceSettings(service.control);
  const start = settings.findIndex(([, value]) => value === keyFolders.backend);
  const lines = [...settings.slice(0, start), ...parseTorrc(stdout)];
  const pairs = lines.map(([key, value]) => `${key}=${quote(value)}`);
  await service.control.command(`SETCONF ${pairs.join(' ')}`);
}

/** It has its tor drop all circuits at each round, so that must not be the visitors' tor. */
async function startOnionbalance({ control, controlPort }, folder, key, backends) {
  // It lists the relays once for each consensus, and needs one for each replica.
  const relays = async () => (await control.getInfo('md/all')).match(/^ntor-onion-key /gm);
  await expect.poll(relays).toHaveLength(RELAYS);
  await writeFile(join(folder, 'sitecustomize.py'), PARAMETERS);
  const instances = backends.map(({ address }) => ({ address }));
  const config = join(folder, 'config', 'config.yaml');
  await writeFile(config, JSON.stringify({ services: [{ key, instances }] }));
  // It tries a socket before the port, and by default that of the system's own tor.
  const tor = ['--socket', join(folder, 'no-socket'), '--port', `${controlPort}`];
  return new Program('env', [`PYTHONPATH=${folder}`, 'onionbalance', '--config', config, ...tor]);
}
