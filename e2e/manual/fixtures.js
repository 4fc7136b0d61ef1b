// What the manual's examples take for granted: a site, a gate under siege, a directory and a SOCKS port.

import { execFileSync } from 'node:child_process';
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { lookup } from '#sdk/lookup/index.js';
import { DIRECTORY_ROUTES } from '#sdk/wire/directory.js';
import { sampleDescriptor } from '#service/demo/sample-descriptors.js';
import { openDirectory } from '#service/directory/directory.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { substitute } from '../../dist/e2e/support/manual.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { listenOnLoopback, ONION } from '../../dist/e2e/support/servers.js';
import { Shell } from '../../dist/e2e/support/shell.js';

export const GREETING = 'hello from the site';
const SECRET_KEY_HEADER = '== ed25519v1-secret: type0 ==\0\0\0';

/** Shared by all examples. `keep` is given a function that undoes each step. */
export async function openFixtures(keep) {
  const root = await mkdtemp(join(tmpdir(), 'postern-manual-'));
  keep(() => rm(root, { recursive: true }));
  const started = async (starting) => {
    const it = await starting;
    keep(() => it.close());
    return it;
  };

  const fixtures = { root, grant: '10; subject="someone"', installed: await installedPackage() };
  const serve = ({ url }, response) => {
    if (url.startsWith('/repo.git/')) {
      const file = readFile(join(root, url.split('?')[0]));
      return file.then(response.end.bind(response), () => response.writeHead(404).end());
    }
    if (url === '/login') response.setHeader('Postern-Grant', fixtures.grant);
    response.setHeader('Content-Type', 'text/html').end(GREETING);
  };
  makeRepository(join(root, 'repo.git'));
  fixtures.site = await started(listenOnLoopback(serve));
  fixtures.guarded = await started(startGuardedSite({ site: createServer(serve), price: 1 }));

  const settings = { data: join(root, 'directory'), capacity: 16, price: 0, publishSeconds: 0 };
  const directory = await started(openDirectory(settings, console.error));
  const { port } = await started(listenOnLoopback(directory.handle));
  const origin = `http://127.0.0.1:${port}`;
  fixtures.directoryPort = String(port);
  fixtures.find = async (address) => {
    await directory.settled();
    return lookup(address, { directories: [origin] });
  };
  fixtures.listed = sampleDescriptor({ suggestedEffort: 1 });
  await fetch(origin + DIRECTORY_ROUTES.publish, { method: 'POST', body: fixtures.listed.text });
  await directory.settled();

  fixtures.tor = await started(
    startFakeOnion({ 'example.onion': fixtures.guarded.port, [ONION]: port }),
  );
  return fixtures;
}

/** One example's folder, ports and shell. `own` is the reader's onion service, in no directory yet. */
export async function openWorkspace(fixtures, keep) {
  const folder = await mkdtemp(join(fixtures.root, 'example-'));
  const own = sampleDescriptor();
  const places = {
    '/etc/': `${folder}/etc/`,
    '/var/': `${folder}/var/`,
    '/run/': `${folder}/run/`,
    '127.0.0.1:3000': `127.0.0.1:${fixtures.site.port}`,
    '127.0.0.1:9050': `127.0.0.1:${fixtures.tor.socksPort}`,
    'DIRECTORY.onion': ONION,
    'NAME.onion': fixtures.listed.address,
  };
  // Nothing answers on 9051, the control port, and a gate serves without it.
  for (const port of [8080, 8081, 8090, 8443, 9051]) places[port] = String(await reservePort());

  const modules = join(fixtures.installed.folder, 'node_modules');
  await symlink(modules, join(folder, 'node_modules'));
  const shell = new Shell(folder, join(modules, '.bin'));
  keep(() => shell.close());

  const localize = (text) => substitute(text, places);
  const pathOf = (name) => (name.startsWith('/') ? localize(name) : join(folder, name));
  const write = async (name, content) => {
    await mkdir(dirname(pathOf(name)), { recursive: true });
    await writeFile(pathOf(name), content);
  };
  const key = Buffer.concat([Buffer.from(SECRET_KEY_HEADER), own.expandedKey]);
  await write('/var/lib/tor/site/hs_ed25519_secret_key', key);
  await write('descriptor.txt', own.text);
  await mkdir(pathOf('/etc/postern'), { recursive: true });
  return {
    fixtures,
    own,
    places,
    keep,
    localize,
    write,
    read: (name) => readFile(pathOf(name), 'utf8'),
    run: (script) => shell.run(localize(script)),
    start: (command) => shell.start(localize(command)),
  };
}

/** One commit, laid out so that plain files can serve it. */
function makeRepository(path) {
  const history = `commit refs/heads/main
committer Someone <someone@example.invalid> 0 +0000
data 0
M 644 inline greeting
data ${GREETING.length}
${GREETING}
`;
  execFileSync('git', ['init', '--quiet', '--bare', '--initial-branch=main', path]);
  execFileSync('git', ['-C', path, 'fast-import', '--quiet'], { input: history });
  execFileSync('git', ['-C', path, 'update-server-info']);
}
