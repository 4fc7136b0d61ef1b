// Gitea, unchanged, behind a gate with examples/gitea.toml.

import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { PASSWORD, USER } from './account.js';
import { EDIT, editThroughFlood } from './editing.js';
import { CURL, exampleFile, recipe, SITE, test } from './fixtures.js';
import { REPOSITORY, startGitea } from './gitea.js';

skipWithout(test, 'gitea', 'firefox-esr', 'git', 'curl');

const SETTINGS = exampleFile('gitea');
const FLOOD = { path: REPOSITORY, headers: { cookie: 'i_like_gitea=0123456789abcdef' } };

const CLONE = `git clone -c http.proxy=socks5h://127.0.0.1:9050 ${SITE}${REPOSITORY}.git`;

/** Pushes a new file from the clone, and sees that Gitea has it. */
async function push(site, run, name) {
  await run(`cd notes
    echo '${SITE.replace('//', `//${USER}:${PASSWORD}@`)}' > ~/.git-credentials
    echo 'Sow the beans.' > ${name}
    git add ${name}
    git -c user.name=${USER} -c user.email=${USER}@example.org commit --message 'Add ${name}'
    git -c credential.helper=store push`);
  const { content } = await site.api(`/repos${REPOSITORY}/contents/${name}`);
  expect(atob(content)).toBe('Sow the beans.\n');
}

test('a comment that is begun on a calm day is saved in a flood', async ({ stage }) => {
  const { site, gate } = await stage.open(startGitea, SETTINGS);
  const page = await stage.browser('standard');
  await editThroughFlood(gate, page, {
    flood: FLOOD,
    async logIn() {
      await page.goto(`${SITE}/user/login`);
      await page.fill('#user_name', USER);
      await page.fill('#password', PASSWORD);
      await page.getByRole('button', { name: 'Sign In' }).click();
      await page.waitForURL(`${SITE}/`);
    },
    async begin() {
      await page.goto(`${SITE}${REPOSITORY}/issues/1`);
      await page.fill('#comment-form textarea', EDIT);
    },
    async save() {
      await page.click('#comment-button');
      await expect(page.locator('.comment .render-content', { hasText: EDIT })).toBeVisible();
      await page.waitForLoadState();
    },
    async stored() {
      const comments = await site.api(`/repos${REPOSITORY}/issues/1/comments`);
      return comments.map(({ body }) => body);
    },
    async logOut() {
      await page.click('#navbar .dropdown:has([data-url="/user/logout"])');
      await page.click('[data-url="/user/logout"]');
    },
  });
});

test('git and a feed work with a key, in a flood and in siege mode', async ({ stage }) => {
  const { site, gate } = await stage.open(startGitea, SETTINGS);
  const KEY = await gate.run('access', 'add', 'laptop');
  const withoutKey = await stage.terminal();
  await withoutKey(CLONE);

  async function useKey(when) {
    const run = await stage.terminal({ KEY });
    expect(await gate.asMember(() => run(recipe(/^git clone /)))).toBeGreaterThan(0);
    expect(await run('cat notes/README.md')).toContain('# notes');
    expect(await gate.asMember(() => push(site, run, `${when}.txt`))).toBeGreaterThan(0);
    const readFeed = async () => expect(await run(recipe(/notes\.rss/))).toContain('<rss ');
    expect(await gate.asMember(readFeed)).toBe(1);
  }

  await gate.flood(FLOOD);
  await gate.whileEngaged(() => useKey('flood'));

  await gate.switchToSiege();
  await useKey('siege');
  await expect(withoutKey(`${CLONE} again`)).rejects.toThrow('error: 503');
  await expect(push(site, withoutKey, 'refused.txt')).rejects.toThrow('error: 503');
  await expect(withoutKey(`${CURL} --fail ${SITE}${REPOSITORY}.rss`)).rejects.toThrow('error: 503');
});

test("the manual's rules let git through a siege, and none of the pages", async ({ stage }) => {
  const settings = join(await stage.folder(), 'postern.toml');
  await writeFile(settings, `${await readFile(SETTINGS, 'utf8')}\n${recipe(/^\[\[rule\]\]/m)}`);
  const { site, gate } = await stage.open(startGitea, settings);
  const run = await stage.terminal();
  const statusOf = (path) =>
    run(
      `${CURL} --user-agent git/2.39.5 --output page --write-out '%{http_code}' '${SITE}${path}'`,
    );
  const pages = [
    REPOSITORY,
    `${REPOSITORY}.git`,
    `${REPOSITORY}.git/issues/1?service=git-upload-pack`,
    `${REPOSITORY}.git/commits/branch/main`,
    `${REPOSITORY}/wiki/page.git/info/refs?service=git-upload-pack`,
  ];
  for (const path of pages) expect(await statusOf(path), path).toMatch(/^(200|303)$/);

  await gate.switchToSiege();
  await run(CLONE);
  await push(site, run, 'exempt.txt');
  for (const path of pages) expect(await statusOf(path), path).toBe('503');
});
