/** Attestation is relaxed by flags of their own, in every command that takes a directory. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lookup } from '#sdk/lookup/index.js';
import { onionService } from '../../gate/publisher/fixtures.js';
import { postern, startGateCommand, startPostern } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { ENCLAVE } from '../../support/gramine.js';

const LENIENT = `127.0.0.1:1/#ring=${'ab'.repeat(32)}&allow=simulated`;

test.each([
  ['lookup', `${'a'.repeat(56)}.onion`, '--directory'],
  ['proxy', '--directory'],
  ['directory', '--member'],
  ['gate', '--publish-to'],
])('postern %s refuses it in an address, and names the flag', async (...words) => {
  expect(await postern([...words, LENIENT])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('use the flag --allow-simulated'),
  });
});

test('a gate publishes to a simulated enclave only with the flag', async () => {
  const [data, { address, folder }] = [scratchFolder(), onionService()];
  const config = join(scratchFolder(), 'directory.toml');
  const enclave = `enclave = "${ENCLAVE} simulated ${data}/key"`;
  const flags = 'allow-simulated = false\nallow-tcb = ["OutOfDate", "SWHardeningNeeded"]';
  writeFileSync(
    config,
    `listen = 0\ndata = "${data}"\ncapacity = 8\nprice = 0\n${enclave}\n${flags}`,
  );
  const directory = startPostern(['directory', '--config', config]);
  const [, measurement, origin] = await directory.says(/measurement (\w+)\n.*listening on (\S+)/);
  const url = `${origin}/#enclave=${measurement}`;

  const publishing = ['--publish-to', url, '--onion-keys', folder];
  await (await startGateCommand({ flags: publishing })).says(/it is simulated/);
  await startGateCommand({ flags: [...publishing, '--allow-simulated'] });
  const find = () => lookup(address, { directories: [url], allowSimulated: true });
  await expect.poll(async () => (await find()).tokenKeys, { timeout: 30_000 }).not.toBeNull();
});
