import { expect } from '@playwright/test';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import { admitsVisitor, expectAddon, releaseFile, test } from './fixtures.js';

const TARBALL = releaseFile('npm');
const INSTALLS = {
  'as a command': ['--global --prefix .', 'bin/postern'],
  'in a project': ['', 'node_modules/.bin/postern'],
};

for (const [how, [flags, command]] of Object.entries(INSTALLS)) {
  test(`it installs ${how} from an empty cache, and asks no registry`, async ({ shell }) => {
    const asked = [];
    const registry = await listenOnLoopback(({ url }, response) => {
      asked.push(url);
      response.writeHead(404).end();
    });
    try {
      // Not --offline, so that a package that npm wants would show.
      const quiet = `--no-audit --no-update-notifier --registry http://127.0.0.1:${registry.port}`;
      await shell.run(`echo {} >package.json; npm install ${quiet} ${flags} ${TARBALL}`);
      expect(asked).toEqual([]);
      await admitsVisitor(shell, command, { meanwhile: () => expectAddon(shell, command) });
    } finally {
      await registry.close();
    }
  });
}

test("it has the store's native code for every platform that lmdb serves", async ({ shell }) => {
  await shell.run(`tar -xzf ${TARBALL}`);
  const modules = 'package/node_modules';
  const { optionalDependencies } = JSON.parse(await shell.run(`cat ${modules}/lmdb/package.json`));
  expect(Object.keys(optionalDependencies)).toContain('@lmdb/lmdb-linux-arm64');
  for (const name of Object.keys(optionalDependencies)) {
    expect(await shell.run(`ls ${modules}/${name}`)).toMatch(/^node\.napi\..*node$/m);
  }
});
