/** A gate that has run before starts on a disk that takes nothing more. */

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openAdmin } from '#service/gate/admin/admin.js';
import { openAdminSocket } from '#service/gate/admin/socket.js';
import { postern, startGateCommand } from '../../support/command.js';
import { cannotMount, smallDisk } from '../../support/disk.js';
import { addressOf, startGate } from '../../support/gate.js';
import { ask, until } from '../../support/http.js';
import { mintTokens, SITE, spend } from '../../support/tokens.js';

const flags = ['--admin', '127.0.0.1:0'];
const textOf = (...path) => readFileSync(join(...path), 'utf8');

async function health(gate, secret) {
  const [, host] = await gate.says(/admin listener on http:\/\/(\S+)/);
  const headers = { authorization: `Bearer ${secret.trim()}` };
  return (await ask(addressOf(host), '/health', { headers })).status;
}

describe.skipIf(cannotMount)('on a full disk', () => {
  test('the first start with --admin serves, and makes its files once there is room', async () => {
    const disk = await smallDisk();
    const data = join(disk.path, 'data');
    const before = await startGate({ data });
    const [used, unused] = await mintTokens(before, 2, { site: SITE });
    await spend(before, used, { host: SITE });
    await before.stop();
    const [secret, names] = [textOf(data, 'secret'), readdirSync(data)];
    disk.fillBlocks();
    disk.fillInodes();

    const gate = await startGateCommand({ data, flags: [...flags, '--mode', 'open'] });
    expect((await ask(gate)).status).toBe(200);
    expect(gate.stderr).toMatch(/cannot make .*admin-secret, and will keep trying: ENOSPC/);
    for (const guess of ['', 'undefined']) expect(await health(gate, guess)).toBe(401);
    expect(readdirSync(data)).toEqual(names);

    disk.free();
    await gate.says(/made .*admin\.json/);
    await gate.says(/made the socket/);
    for (const name of ['admin-secret', 'metrics-secret']) {
      await until(() => gate.stderr.includes(`made ${join(data, name)}`));
      expect(await health(gate, textOf(data, name))).toBe(200);
    }
    expect((await postern(['mode', 'siege', '--data', data])).status).toBe(0);
    expect(textOf(data, 'secret')).toBe(secret);
    expect((await spend(gate, used, { host: SITE })).code).toBe('token-spent');
    expect((await spend(gate, unused, { host: SITE })).status).toBe(200);
  });

  test('after an upgrade, commands and the old secret work, and the note is not stale', async () => {
    const disk = await smallDisk();
    const data = join(disk.path, 'data');
    await (await startGate({ data })).stop();
    const secret = 'ab'.repeat(32);
    writeFileSync(join(data, 'admin-secret'), secret, { mode: 0o600 });
    writeFileSync(join(data, 'admin.json'), '{"version":1,"host":"127.0.0.1","port":1}\n');
    disk.fillBlocks();

    const gate = await startGateCommand({ data, flags });
    expect(await health(gate, secret)).toBe(200);
    expect((await postern(['status', '--data', data])).stdout).toMatch(/^Mode +siege/m);
    expect(gate.stderr).toContain(`:${JSON.parse(textOf(data, 'admin.json')).port}\n`);
    expect(existsSync(join(data, 'metrics-secret'))).toBe(false);
    expect((await gate.stop()).status).toBe(0);
    expect(textOf(data, 'admin-secret')).toBe(secret);
  });

  test('or a read-only one, the socket and the listener open and close without failing', async () => {
    const [disk, gate] = [await smallDisk(), await startGate()];
    await disk.freeze();
    const core = { ...gate.core, settings: { ...gate.core.settings, data: disk.path } };
    await (await openAdminSocket(core, {})).close();
    await (await openAdmin(core, { host: '127.0.0.1', port: 0 })).close();
    expect(gate.log).toEqual(Array(4).fill(expect.stringMatching(/^cannot make .*EROFS/)));
  });
});
