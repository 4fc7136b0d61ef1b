/** What `check` and `torrc` make of an Onionbalance backend, and of a gate with the wrong name. */

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { postern } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { startSite } from '../../support/site.js';
import { onionService } from '../publisher/fixtures.js';
import { findings } from './findings.js';

const BACKEND = 'HiddenServiceOnionbalanceInstance 1';
const LOST = /^warn .* is behind Onionbalance, which tells no visitor of tor's proof of work/m;
const [FRONT, OWN] = ['f', 'b'].map((letter) => `${letter.repeat(56)}.onion`);
const FILES = { hostname: `${OWN}\n`, ob_config: `MasterOnionAddress ${FRONT}\r\n` };

/** Plans for one service: beside an existing tor, and with the gate's own. */
async function setUp(lines, files = FILES) {
  const data = scratchFolder();
  const [keys, torrc, torrcExtra] = ['onion', 'torrc', 'extra'].map((name) => join(data, name));
  if (files) mkdirSync(keys, { mode: 0o700 });
  for (const [name, text] of Object.entries(files ?? {})) writeFileSync(join(keys, name), text);
  const listen = { path: join(data, 'gate') };
  const service = [`HiddenServiceDir ${keys}`, `HiddenServicePort 80 unix:${listen.path}`];
  writeFileSync(torrc, [...service, ...lines].join('\n'));
  writeFileSync(torrcExtra, lines.join('\n'));
  const usual = { data, upstream: (await startSite()).url };
  return { keys, beside: { ...usual, listen, torrc }, own: { ...usual, onion: true, torrcExtra } };
}

function torWithoutProofOfWork() {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'tor'), '#!/bin/sh\necho "pow: no"\n', { mode: 0o755 });
  vi.stubEnv('PATH', folder);
  onTestFinished(() => vi.unstubAllEnvs());
}

test.each([0, 1])('proof of work set to %i is neither demanded nor approved', async (setting) => {
  torWithoutProofOfWork();
  const { beside, own } = await setUp([BACKEND, `HiddenServicePoWDefensesEnabled ${setting}`]);
  for (const said of [await findings('torrc', beside), await findings('tor', own)]) {
    expect(said).toMatch(LOST);
    expect(said).not.toMatch(/^fail|^ok .*proof of work/m);
  }
  expect(await findings('torrc', { ...beside, upstream: undefined, listen: undefined })).toMatch(
    LOST,
  );
  expect(await findings('tor', beside)).toBe('');
});

test.each([
  ['no ob_config', [BACKEND], { hostname: OWN }, /^fail .*ob_config is missing/m],
  ['an empty ob_config', [BACKEND], { ob_config: '' }, /^fail .*needs the line "MasterOnion/m],
  ['a bare front', [BACKEND], { ob_config: `MasterOnionAddress ${'f'.repeat(56)}` }, /and \.onion/],
  ['no line for it', [], FILES, /^fail .*turns that address's visitors away. Add "HiddenS/m],
  ["the front's key", [BACKEND], { ...FILES, hostname: FRONT }, /^fail .*both publish/m],
  ['the front in its torrc', [BACKEND, FILES.ob_config], FILES, /^fail .*belongs in .*ob_config/],
  ['a way round', [BACKEND, 'HiddenServicePort 443'], FILES, /^fail port 443 .*past the gate/m],
])('a backend with %s fails', async (_what, lines, files, fault) => {
  torWithoutProofOfWork();
  const { beside, own } = await setUp(lines, files);
  expect(await findings('torrc', beside)).toMatch(fault);
  expect(await findings('tor', own)).toMatch(fault);
});

test('a folder that is not there yet fails only for the tor that would make it', async () => {
  torWithoutProofOfWork();
  const { beside, own } = await setUp([BACKEND], null);
  expect(await findings('torrc', beside)).toMatch(/^skip cannot look into/m);
  expect(await findings('tor', own)).toMatch(/^fail .*ob_config is missing/m);
});

test('a gate must serve the address that visitors use', async () => {
  const [backend, single] = [await setUp([BACKEND]), await setUp([], { hostname: OWN })];
  expect(await findings('torrc', { ...backend.beside, site: FRONT })).not.toMatch(/^fail/m);
  expect(await findings('torrc', { ...backend.beside, site: OWN })).toMatch(
    /^fail .* ask for f+\.onion and get 421.*only the address of this Onionbalance backend/m,
  );
  expect(await findings('torrc', { ...single.beside, site: FRONT })).toMatch(/ask for b+\.onion/);
  expect(await findings('torrc', { ...single.beside, onion: true })).toMatch(/serves no onion/);
});

test('a second backend that leads straight to the site fails, since its address is public', async () => {
  const { beside } = await setUp([]);
  const lines = [
    'HiddenServiceDir /other',
    `HiddenServicePort 80 ${beside.upstream.port}`,
    BACKEND,
  ];
  writeFileSync(beside.torrc, `\n${lines.join('\n')}`, { flag: 'a' });
  expect(await findings('torrc', beside)).toMatch(/^fail port 80 of \/other leads straight/m);
});

test("--onion may publish with the front's key, and not with its own", async () => {
  const front = onionService();
  const publishLine = async (files, ...flags) => {
    const { data, upstream } = (await setUp([], files)).own;
    const places = ['--onion', '--data', data, '--upstream', upstream, '--publish-to', upstream];
    return /^\w+ +publish .*/m.exec((await postern(['check', ...places, ...flags])).stdout)[0];
  };
  const files = { ob_config: `MasterOnionAddress ${front.address}` };
  expect(await publishLine(null)).toMatch(/^ok .*the key that its tor makes/);
  expect(await publishLine(files)).toMatch(/^fail .*is an Onionbalance backend of .*--signers/);
  expect(await publishLine(files, '--onion-keys', front.folder)).toMatch(/^ok .*can sign for/);
  expect(await publishLine(FILES, '--onion-keys', front.folder)).toMatch(
    /^fail .*serves f+\.onion/,
  );
});

test("postern torrc keeps a backend's line, and leaves proof of work out", async () => {
  const { stdout, stderr } = await postern(['torrc', '--onion-keys', (await setUp([])).keys]);
  expect(stdout).toContain(`\n${BACKEND}\n`);
  expect(stdout).not.toContain('PoW');
  expect(stderr).toMatch(/Onionbalance backend, where tor's proof of work does nothing/);
});

test('a mistyped --site is pointed out', async () => {
  const { address } = onionService();
  expect(await findings('name', { site: address })).toBe('');
  expect(await findings('name', { site: 'example.org' })).toBe('');
  expect(await findings('name', { site: FRONT })).toMatch(/^warn .*checksum/);
  expect(await findings('name', { site: address.slice(0, 56) })).toMatch(/not end in \.onion/);
});

/** Adds a service that leads ports 22, 80 and 443 to other servers. */
function addService({ torrc }, files, ...more) {
  const keys = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(keys, name), text);
  const ports = [22, 80, 443].map((port) => `HiddenServicePort ${port}`);
  writeFileSync(torrc, ['', `HiddenServiceDir ${keys}`, ...ports, ...more].join('\n'), {
    flag: 'a',
  });
}

test("the service with the gate's name fails if only a new one leads to the gate", async () => {
  const { beside } = await setUp(['HiddenServicePoWDefensesEnabled 1'], {});
  addService(beside, { hostname: `${FRONT}\n` });
  expect(await findings('torrc', { ...beside, site: FRONT })).toMatch(
    /^fail .* is f+\.onion, and none of its ports.*\nfail port 80 .*\nfail port 443 .*past the gate/m,
  );
  expect(await findings('torrc', { ...beside, site: OWN })).not.toMatch(/^(fail|warn|skip)/m);
});

test.each([FRONT, undefined])(
  'a backend of the same front that leads elsewhere is a risk, with --site %s',
  async (site) => {
    const { beside } = await setUp([BACKEND]);
    addService(beside, { ob_config: `MasterOnionAddress ${'g'.repeat(56)}.onion` }, BACKEND);
    addService(beside, { ob_config: FILES.ob_config }, BACKEND);
    const said = await findings('torrc', { ...beside, site });
    expect(said.match(/^\w+ port \d+/gm)).toEqual(['warn port 80', 'warn port 443']);
    expect(said).toMatch(/visitors of f+\.onion .*a gate of its own/);
    expect(said).not.toMatch(/^fail/m);
  },
);
