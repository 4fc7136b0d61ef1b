import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadSecret } from '#service/common/secret.js';
import { loadSecrets } from '#service/gate/admin/auth.js';
import { FileKeeper } from '#service/gate/admin/file-keeper.js';
import { noteAddress } from '#service/gate/admin/files.js';
import { readSigners, writeSigners } from '#service/gate/publisher/signers.js';
import { startDirectory } from '../support/directory.js';
import { scratchFolder } from '../support/folder.js';
import { startGate } from '../support/gate.js';
import { folderWith } from './kept.js';

function setUmask(mask) {
  const before = process.umask(mask);
  onTestFinished(() => void process.umask(before));
}

const modeOf = (path) => (statSync(path).mode & 0o777).toString(8);
const modesIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, modeOf(join(folder, name))]));

test.each(['000', '022', '277'])('under umask %s, each secret has mode 600', async (mask) => {
  // The signers replace a file that others could read.
  const data = folderWith('signers.json');
  const signers = join(data, 'signers.json');
  chmodSync(signers, 0o644);
  setUmask(mask);
  await loadSecret(join(data, 'secret'));
  await loadSecrets(data, new FileKeeper(() => {}), () => {});
  await noteAddress(data, { host: '127.0.0.1', port: 1 });
  await writeSigners(signers, await readSigners(signers));
  expect(modesIn(data)).toEqual({
    secret: '600',
    'admin-secret': '600',
    'metrics-secret': '600',
    'admin.json': '600',
    'signers.json': '600',
  });
});

test("a gate's and a directory's data are private, whatever the umask allows", async () => {
  const [gate, directory] = ['gate', 'directory'].map((name) => join(scratchFolder(), name));
  setUmask(0);
  const [started] = await Promise.all([
    startGate({ data: gate }),
    startDirectory({ data: directory }),
  ]);
  await started.stop();
  expect([gate, directory].map(modeOf)).toEqual(['700', '700']);
  expect(modesIn(gate)).toEqual({
    secret: '600',
    'spent.mdb': '600',
    'spent.mdb-lock': '600',
    'state.json': '600',
  });
  expect(modesIn(directory)).toMatchObject({ 'quote-secret': '600', 'records.mdb': '600' });
});
