/** Descriptors, address lists and a directory's settings, as people save them. */

import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { descriptorIn } from '#service/cli/lookup-commands.js';
import { parseAddressList } from '#service/directory/reservations.js';
import { postern, startPostern } from '../support/command.js';
import { onion, sample, VECTORS } from '../support/directory.js';
import { scratchFolder } from '../support/folder.js';

const [{ text }] = VECTORS;
const [a, b] = [sample().address, sample().address];

test.each([
  ['with spaces after each line', text.replaceAll('\n', ' \n')],
  ['with CR', text.replaceAll('\n', '\r')],
  ['indented and double-spaced', text.replaceAll('\n', '\r\n\r\n    ')],
  ['from GETINFO', `250+hs/client/desc/id/x=\r\n${text}\r\n.\r\n250 OK\r\n`],
  ['from an event', `650+HS_DESC_CONTENT x y z\r\n${text}.\r\n650 OK\r\n`],
])('a descriptor is read %s', (_how, saved) => {
  expect(descriptorIn(saved)).toBe(text);
});

test('a file with no descriptor or with two is refused', () => {
  expect(() => descriptorIn(' \n')).toThrow('it is empty');
  expect(() => descriptorIn(text + text)).toThrow('it holds 2 descriptors');
});

test('a list from a spreadsheet is read, and no address in it is dropped', () => {
  expect(parseAddressList(onion, `${a},\r\n;;\r\nhttp://${b}/1,2;;\r\n`)).toEqual([a, b]);
  for (const line of [`${a},note`, `http://${a}/,http://${b}/`]) {
    expect(() => parseAddressList(onion, `\n${line}`)).toThrow('line 2: a line holds one address');
  }
});

test('a directory takes its flags from a file, and says when its list is empty', async () => {
  const folder = scratchFolder();
  const config = join(folder, 'directory.toml');
  writeFileSync(join(folder, 'list'), '');
  writeFileSync(config, 'listen = 0\ndata = "records"\nmirror = "list"\ncapacity = 9\n');
  const run = startPostern(['directory', '--config', config, '--capacity', 3]);
  await run.says(/list lists no address.*room for 3 records/s);
  expect(existsSync(join(folder, 'records'))).toBe(true);

  writeFileSync(config, 'listen = 0\ncapcity = 9\n');
  expect(await postern(['directory', '--config', config])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/line 2: .* mean "capacity"/),
  });
  expect(await postern(['directory', '--listen', 0])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("required option '--data'"),
  });
});
