import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { runPostern } from '../../dist/e2e/support/command.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import {
  admitsVisitor,
  expectAddon,
  GREETING,
  releaseFile,
  startSiege,
  test,
  version,
} from './fixtures.js';

const HOME = "'my sites/postern 1'";
const NODE = `${HOME}/node/bin/node`;

test.beforeEach(({ shell }) =>
  shell.run(`mkdir -p ${HOME} bin links
    tar -xzf ${releaseFile('portable')} --strip-components=1 -C ${HOME}
    ln -s ../${HOME}/bin/postern links/first
    ln -s "$PWD/links/first" bin/postern`),
);

test('it runs from any folder, through links, with no Node on the PATH', async ({ shell }) => {
  await shell.run('ln -s "$(command -v readlink)" bin');
  const postern = 'env -i PATH="$PWD/bin" postern';
  await admitsVisitor(shell, postern, { meanwhile: () => expectAddon(shell, postern) });
});

test('it runs without /proc, as in a chroot', async ({ shell }) => {
  const hidden = 'mount -t tmpfs nothing /proc && postern --version';
  expect(await shell.run(`unshare --mount sh -c '${hidden}'`)).toBe(`${version}\n`);
});

test('its Node has long-term support, runs directly, and takes only glibc from the host', async ({
  shell,
  folder,
}) => {
  const program = `require('lmdb');
    child_process.execFileSync(process.execPath, ['--version'], { env: {} });
    JSON.stringify([process.release.lts, process.report.getReport().sharedObjects])`;
  const printed = await shell.run(`cd ${HOME}; env -i node/bin/node -p "${program}"`);
  const [lts, loaded] = JSON.parse(printed);
  expect(lts).toMatch(/^[A-Z]/);
  const isOurs = (path) => path.startsWith(folder);
  const glibc = /(^linux-vdso|\/ld-linux.*|\/lib(c|m|dl|pthread|rt))\.so\.\d$/;
  expect(loaded.filter((path) => !isOurs(path) && !glibc.test(path))).toEqual([]);
  const used = loaded.filter(isOurs).map((path) => path.split('/').pop());
  const bundled = (await shell.run(`ls ${HOME}/node/lib`)).trim().split('\n');
  expect(bundled.filter((name) => !used.includes(name))).toEqual([]);
});

test("OpenSSL reads the host's folder, and Node has the public roots", async ({ shell }) => {
  const folders = await shell.run(`grep -ao 'OPENSSLDIR: "[^"]*"' ${HOME}/node/lib/libcrypto.so.*`);
  expect(folders).toBe('OPENSSLDIR: "/etc/ssl"\n');
  expect(Number(await shell.run(`${NODE} -p tls.rootCertificates.length`))).toBeGreaterThan(100);
});

test('a site that speaks TLS is reached only if its certificate verifies', async ({
  shell,
  folder,
}) => {
  await shell.run(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
    -subj /CN=site -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>&1`);
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => readFileSync(join(folder, name)));
  const site = await listenOnLoopback(createServer({ key, cert }, (_, it) => it.end(GREETING)));
  const visit = async (variables) => {
    const gate = await startSiege(
      shell,
      `env ${variables} postern`,
      `https://127.0.0.1:${site.port}`,
    );
    const { stdout } = await runPostern('fetch', '--include', gate.origin).catch((error) => error);
    await gate.stop();
    return stdout;
  };
  try {
    expect(await visit('')).toMatch(/^\S* ?502/);
    expect(await visit('NODE_EXTRA_CA_CERTS=cert.pem')).toContain(GREETING);
  } finally {
    await site.close();
  }
});
