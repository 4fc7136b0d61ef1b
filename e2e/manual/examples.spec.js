// Every fenced block of the manual is run, or is named here with the reason why not.
// Only paths, ports and onion names are changed. A block that nothing here knows fails.

import { expect, test } from '@playwright/test';
import { blocksOf, PAGES, readSource } from '../../dist/e2e/support/manual.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { BACKENDS } from './backends.js';
import { COMMANDS } from './commands.js';
import { DRILL } from './drill.js';
import { openFixtures, openWorkspace } from './fixtures.js';
import { INSTALL } from './install.js';
import { MESSAGES } from './messages.js';
import { PROGRAMS } from './programs.js';
import { RELAYS } from './relays.js';
import { RESTART } from './restart.js';

/** `see` is the test that covers it instead, and words that are in that file. */
const NOT_RUN_HERE = [
  ...INSTALL,
  { is: /^ +service-node\/cli\/ /, why: 'it is a picture of the layout' },
  {
    page: 'docs/under-attack.md',
    why: 'its blocks make sense only in order, with tor and nginx',
    see: ['e2e/under-attack/page.spec.js', 'blocks that were not followed'],
  },
  {
    page: 'docs/reference/setup.md',
    why: 'its blocks need a host that runs systemd',
    see: ['e2e/debian/units.spec.js', "blocksOf('docs/reference/setup.md')"],
  },
  {
    page: 'docs/research/patched-tor.md',
    why: 'its blocks need patched tors on a private network',
    see: ['e2e/patched-tor/fixtures.js', '--onion-address'],
  },
  {
    is: /^postern gate .* --onion$/m,
    why: "its tor would join the public network, without a private one's lines",
    see: ['e2e/over-tor.spec.js', '--onion serves'],
  },
  {
    is: /^npm run release\b/,
    why: 'it rebuilds what other tests are running',
    see: ['e2e/package/release.spec.js', 'SHA256SUMS'],
  },
  {
    is: /^npm install git\+/,
    why: 'it builds the Rust anew, which takes minutes; only the way that npm is hooked is tested',
    see: ['scripts/test/prepare.test.js', 'git+file://'],
  },
  {
    is: /^Content-Security-Policy: /,
    why: 'it takes a browser',
    see: ['e2e/package/policies.spec.js', 'wasm-unsafe-eval'],
  },
  {
    is: /web-ext sign/,
    why: "it needs Mozilla's service and an account; only its linter is run, at a release",
    see: ['scripts/checks/extension.js', 'lint'],
  },
  {
    is: /^# ring\.toml|^postern ring sign |^postern directory .*(--member|postern-enclave simulated) /s,
    why: "it is a step of its page's lookup",
    see: ['e2e/manual/backends.js', 'publishAndLookUp'],
  },
  {
    is: /^postern relay /,
    why: "it is a step of its page's lookup",
    see: ['e2e/manual/relays.js', 'postern relay hide'],
  },
  {
    is: /ADDRESS\.onion\/\S*alice\/notes\.|^# A page, such as a file's history/,
    why: 'it takes Gitea',
    see: ['e2e/apps/gitea.spec.js', 'recipe(/^git clone /)'],
  },
  {
    is: /ADDRESS\.onion\/\S*\/feed\.php/,
    why: 'it takes DokuWiki',
    see: ['e2e/apps/dokuwiki.spec.js', 'recipe(/feed'],
  },
  {
    is: /^apt install \.\/postern_\*\.deb\npostern setup\n$/,
    why: 'it takes a Debian root with tor and a site',
    see: ['e2e/debian/package.spec.js', 'postern setup'],
  },
  {
    is: /^jupyter-lab /,
    why: 'it takes JupyterLab',
    see: ['e2e/apps/jupyter.js', 'recipe(/^jupyter-lab /)'],
  },
  {
    is: /^\[storage server\]/,
    why: 'it takes Radicale and vdirsyncer',
    see: ['e2e/apps/radicale.spec.js', 'recipe(/^\\[storage /)'],
  },
  {
    is: /^<script src="\S+\/keep\.js"/,
    why: 'it takes a browser',
    see: ['e2e/keep.spec.js', 'keep.js'],
  },
  { is: /^gramine-manifest /, why: 'it needs Gramine and SGX, and has never been run' },
];
const RECIPES = [
  ...DRILL,
  ...BACKENDS,
  ...RELAYS,
  ...RESTART,
  ...COMMANDS,
  ...PROGRAMS,
  ...MESSAGES,
];
const BLOCKS = PAGES.flatMap(blocksOf);

function fits({ page, language, is }, block) {
  if (page) return page === block.page;
  return language ? language === block.language : is.test(block.text);
}

const entryFor = (block) => [...NOT_RUN_HERE, ...RECIPES].find((entry) => fits(entry, block));
const nameOf = ({ page, line, text }) => `${page}:${line} ${text.split('\n')[0].slice(0, 50)}`;

/** Takes steps that undo something, and takes the last one first. */
function undoneBy(hook) {
  const steps = [];
  hook(async () => {
    for (const undo of steps.splice(0)) await undo();
  });
  return (undo) => steps.unshift(undo);
}

test('every block is accounted for, and nothing here is left over', () => {
  expect(BLOCKS.filter((block) => !entryFor(block)).map(nameOf), 'add a recipe').toEqual([]);
  const used = BLOCKS.map(entryFor);
  expect([...NOT_RUN_HERE, ...RECIPES].filter((entry) => !used.includes(entry))).toEqual([]);
  for (const [file, words] of NOT_RUN_HERE.filter(({ see }) => see).map(({ see }) => see)) {
    expect(readSource(file), file).toContain(words);
  }
});

test.describe('as written', () => {
  skipWithout(test, 'tor', 'redis-server', 'openssl', 'curl', 'git');
  const [keepForAll, keep] = [undoneBy(test.afterAll), undoneBy(test.afterEach)];
  let fixtures;
  test.beforeAll(async () => {
    fixtures = await openFixtures(keepForAll);
  });

  for (const block of BLOCKS) {
    const { run } = entryFor(block) ?? {};
    if (run) test(nameOf(block), async () => run(await openWorkspace(fixtures, keep), block));
  }
});
