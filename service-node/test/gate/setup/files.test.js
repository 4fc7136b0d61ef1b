// @module-tag slow

import {
  chmodSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rewriteFile } from '#service/gate/setup/files.js';
import { namesFor, placesOf, RECORD_FOLDER } from '#service/gate/setup/layout.js';
import { addClientKey } from '#service/gate/setup/visit.js';
import { readTorrcEntries } from '#service/tor/torrc-reader.js';
import { readSource } from '#support/manual.js';
import { scratchFolder } from '../../support/folder.js';

test.each([
  ['symbolic', symlinkSync],
  ['hard', linkSync],
])('a torrc keeps its mode and its %s link', async (kind, makeLink) => {
  const folder = scratchFolder();
  const [file, link] = [join(folder, 'file'), join(folder, 'link')];
  writeFileSync(file, 'a longer text');
  chmodSync(file, 0o664);
  makeLink(file, link);
  await rewriteFile(realpathSync(link), Buffer.from('new'));
  expect([file, link].map((path) => readFileSync(path, 'utf8'))).toEqual(['new', 'new']);
  expect(statSync(file).mode & 0o777).toBe(0o664);
  expect(lstatSync(link).isSymbolicLink()).toBe(kind === 'symbolic');
  expect(readdirSync(folder)).toEqual(['file', 'link']);
});

test.each([
  ['the torrc', 'closed/torrc', 'torrc', 'torrc'],
  ['its folder', 'closed', 'tor', 'tor/torrc'],
])('a link that has taken the place of %s is not followed', async (_, target, link, torrc) => {
  const folder = realpathSync(scratchFolder());
  mkdirSync(join(folder, 'closed'));
  writeFileSync(join(folder, 'closed/torrc'), 'as it was');
  symlinkSync(target, join(folder, link));
  await expect(rewriteFile(join(folder, torrc), Buffer.from('new'))).rejects.toThrow(/link/);
  expect(readFileSync(join(folder, 'closed/torrc'), 'utf8')).toBe('as it was');
});

test("an %include starts from tor's folder, and may have wildcards in any part", async () => {
  const folder = scratchFolder();
  for (const name of ['b', 'a', 'empty']) mkdirSync(join(folder, name));
  for (const name of ['b', 'a']) writeFileSync(join(folder, name, 'site'), `\nNickname ${name}`);
  writeFileSync(join(folder, 'torrc'), '%include */site');
  expect(await readTorrcEntries(join(folder, 'torrc'), folder)).toMatchObject([
    { value: 'a', file: join(folder, 'a/site'), first: 1 },
    { value: 'b' },
  ]);
});

test.each([
  ['/var/lib/tor/my blog/', 'postern@my-blog'],
  ['/var/lib/tor/%"$', 'postern@site'],
  [`/var/lib/tor/${'a2'.repeat(28)}.onion`, 'postern@site'],
  [RECORD_FOLDER.replace('postern-', ''), 'postern@setup-2'],
])('the gate of a further service in %s is %s', (keys, name) => {
  const [first, second] = namesFor(keys);
  expect([first, second]).toEqual(['postern', name]);
});

test('the two units differ only in their places, which are those that setup uses', () => {
  const settingsIn = (name) =>
    readSource(`examples/${name}.service`)
      .match(/^(?!Desc)\w+=.*/gm)
      .join('\n');
  const [first, further] = [settingsIn('postern'), settingsIn('postern@')];
  expect(further.replace(/[-/]%i/g, '')).toBe(first);
  for (const [gate, unit] of [
    ['postern', first],
    ['postern@b', further.replaceAll('%i', 'b')],
  ]) {
    const { settings, data, logs } = placesOf(gate);
    expect(unit).toContain(`--config ${settings}\n`);
    expect(unit).toContain(`${data.replace('/var/lib/', 'StateDirectory=')}\n`);
    expect(unit).toContain(`${logs.replace('/var/log/', 'LogsDirectory=')}\n`);
  }
});

test.runIf(process.getuid() === 0)(
  "a client's key goes only where tor's user may write",
  async () => {
    const keys = scratchFolder();
    const closed = join(keys, 'closed');
    chmodSync(keys, 0o755);
    mkdirSync(closed, 0o755);
    symlinkSync(closed, join(keys, 'authorized_clients'));
    const nobody = { uid: 65_534, gid: 65_534, groups: [] };
    await expect(addClientKey({ keys }, nobody)).rejects.toThrow('Permission denied');
    expect(readdirSync(closed)).toEqual([]);
  },
);
