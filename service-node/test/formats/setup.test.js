/** What `postern setup` left on a host must be enough for every later release to undo it. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readRecords } from '#service/gate/setup/record.js';
import { revertEdit } from '#service/tor/torrc-editor.js';
import { folderWith, jsonOf } from './kept.js';

test("format 1 of setup's record takes its lines out of a torrc", async () => {
  const folder = folderWith('setup.json', 'setup.torrc');
  const [record] = await readRecords(folder);
  expect(record).toEqual(jsonOf('setup.json'));
  const torrc = readFileSync(join(folder, 'setup.torrc'));
  expect(String(revertEdit(torrc, record.gate, record.added))).toBe(
    'HiddenServiceDir /var/lib/tor/site\nHiddenServicePort 80 127.0.0.1:80\n',
  );
});

test.each([
  [{ version: 2 }, 'it has format 2'],
  [{ gate: '../other' }, 'it is damaged'],
])('a record with %j is refused', async (change, reason) => {
  const folder = folderWith();
  writeFileSync(
    join(folder, 'postern.json'),
    JSON.stringify({ ...jsonOf('setup.json'), ...change }),
  );
  await expect(readRecords(folder)).rejects.toThrow(reason);
});
