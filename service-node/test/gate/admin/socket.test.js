/** How commands find the gates of a data folder. */

import { execFileSync } from 'node:child_process';
import { readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { gatesIn } from '#service/gate/admin/client.js';
import { openAdminSocket } from '#service/gate/admin/socket.js';
import { postern, startGateCommand } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { DAY, startGate } from '../../support/gate.js';
import { until } from '../../support/http.js';

const socketsIn = (data) => readdirSync(data).filter((it) => statSync(join(data, it)).isSocket());

async function steerable(settings, options = {}) {
  // At noon, since a gate that publishes rotates no key in the day's last hour.
  const gate = await startGate({ now: 20_800.5 * DAY, ...settings });
  const socket = await openAdminSocket(gate.core, options);
  onTestFinished(socket.close);
  return gate;
}

test('a gate without --admin is reached in a deep folder, and replaces a killed one', async () => {
  const data = join(scratchFolder(), 'deep'.repeat(40));
  await (await startGateCommand({ data })).stop('SIGKILL');
  const left = socketsIn(data);
  expect([left.length, await gatesIn(data)]).toEqual([1, []]);

  const gate = await startGateCommand({ data });
  expect(socketsIn(data)).toEqual([expect.not.stringContaining(left[0])]);
  expect((await postern(['mode', 'open', '--data', data])).stdout).toBe('open, not engaged\n');
  await gate.stop();
  expect(socketsIn(data)).toEqual([]);
});

test("the socket is its owner's alone, whatever the umask, and comes back if deleted", async () => {
  const umask = process.umask(0);
  onTestFinished(() => void process.umask(umask));
  const { data } = await steerable();
  const socket = join(data, socketsIn(data)[0]);
  expect(statSync(socket).mode & 0o777).toBe(0o600);
  rmSync(socket);
  await until(async () => (await gatesIn(data)).length === 1);
});

test('a gate goes with its folder when that is moved, and not with a copy', async () => {
  const parent = scratchFolder();
  const [data, moved, copy] = ['data', 'moved', 'copy'].map((name) => join(parent, name));
  await steerable({ data });
  execFileSync('cp', ['-a', data, copy]);
  renameSync(data, moved);
  const counts = await Promise.all([data, moved, copy].map(gatesIn));
  expect(counts.map(({ length }) => length)).toEqual([0, 1, 0]);
});

test('of several gates in a folder, all switch mode and the publisher rotates', async () => {
  let published = 0;
  const publishKeys = async () => {
    published++;
    return [];
  };
  const first = await steerable({}, { listener: '127.0.0.1:1' });
  const { data } = first;
  const gates = [first, await steerable({ data }, { publishKeys }), await steerable({ data })];
  const [switched, status, rotated] = await Promise.all(
    [['mode', 'open'], ['status'], ['keys', 'rotate', 'work']].map((words) =>
      postern([...words, '--data', data]),
    ),
  );
  expect(switched.stdout).toBe('open, not engaged\n'.repeat(3));
  expect(gates.map(({ core }) => core.policy.mode)).toEqual(['open', 'open', 'open']);
  expect(status.stderr).toContain('one of 3 gates');
  expect([rotated.status, published > 0]).toEqual([0, true]);
});
