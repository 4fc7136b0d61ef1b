// The install page, as written. Only its folders are changed.

import { expect } from '@playwright/test';
import { blocksOf, substitute } from '../../dist/e2e/support/manual.js';
import { RELEASE, test, version } from './fixtures.js';

const NOT_RUN = [
  // Its result is what is tested here.
  /^npm run release/,
  // e2e/debian runs it.
  /^apt install /,
  // It takes a container engine. image.check.js stands in for one.
  /^podman /,
];

test('the install page works', async ({ shell, folder }) => {
  const blocks = blocksOf('docs/operator/install.md').map(({ text }) => text);
  const left = new Set(blocks.filter((text) => !NOT_RUN.some((it) => it.test(text))));
  const follow = (start) => {
    const text = blocks.find((it) => it.startsWith(start));
    left.delete(text);
    const places = { '/opt': `${folder}/opt`, '/usr/local/bin': `${folder}/bin` };
    return shell.run(`export npm_config_prefix="$PWD"; ${substitute(text, places)}`);
  };
  await shell.run(`mkdir opt bin; cp '${RELEASE}'/{SHA256SUMS,*gz} .`);

  expect(await follow('sha256sum ')).toContain('.tgz: OK');
  for (const start of ['tar ', 'npm install ']) {
    await follow(start);
    expect(await shell.run('bin/postern --version; rm bin/postern')).toBe(`${version}\n`);
  }
  expect([...left], 'blocks that were not followed').toEqual([]);
});
