import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freePort } from '#support/redis.js';
import { postern, startPostern } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { lacks } from '../../support/programs.js';
import { startSite } from '../../support/site.js';

/** A running gate reads through its mapped lock file, whose time then moves after each flush to disk. */
function snapshot(folder, isGateRunning) {
  return readdirSync(folder, { recursive: true }).map((name) => {
    const found = statSync(join(folder, name));
    const time = isGateRunning && name.endsWith('.mdb-lock') ? undefined : found.mtimeMs;
    return [name, time, found.isFile() && readFileSync(join(folder, name), 'base64')];
  });
}

test.skipIf(lacks('tor'))(
  'it passes before, while and after a gate runs, and changes nothing',
  async () => {
    const [folder, site] = [scratchFolder(), await startSite()];
    const [config, torrc] = [join(folder, 'gate.toml'), join(folder, 'torrc')];
    const places = `listen = "unix:gate"\ndata = "data"\nadmin = ${await freePort()}`;
    writeFileSync(
      config,
      `upstream = "${site.url}"\n${places}\nproxy-protocol = true\nmode = "siege"`,
    );
    writeFileSync(torrc, (await postern(['torrc', '--config', config])).stdout);
    let isGateRunning = false;
    const check = async (env) => {
      const before = snapshot(folder, isGateRunning);
      const flags = ['--config', config, '--torrc', torrc];
      const result = await postern(['check', ...flags], { env: { TMPDIR: temporary, ...env } });
      expect([snapshot(folder, isGateRunning), snapshot(temporary)]).toEqual([before, []]);
      return result;
    };
    const temporary = scratchFolder();
    const passes = (pattern) => ({ status: 0, stderr: '', stdout: expect.stringMatching(pattern) });

    expect(await check()).toEqual(passes(/^(?=.*mdb will be made.*gate is free)(ok [^\n]+\n)+$/s));
    const gate = startPostern(['gate', '--config', config]);
    await gate.says(/gate listening/);
    isGateRunning = true;
    expect(await check()).toEqual(passes(/mdb is sound.*a gate is running.*in siege mode/s));
    expect(gate.stderr).not.toContain('PROXY');
    expect(await check({ POSTERN_PROXY_PROTOCOL: 'false' })).toEqual({
      status: 1,
      stdout: expect.stringMatching(
        /fail +listen .* runs with --proxy.*fail +torrc .* expects none/s,
      ),
      stderr: 'postern: 2 things to mend\n',
    });
    await gate.stop('SIGKILL');
    isGateRunning = false;
    expect(await check()).toEqual(passes(/mdb is sound.*gate is free/s));
  },
);

test('wrong settings exit with 2 before anything is tested', async () => {
  const { status, stdout, stderr } = await postern(['check', '--mode', 'seige']);
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringContaining('mean "siege"')]);
});

test.skipIf(lacks('setpriv'))('a data folder that cannot be written is named', () => {
  const data = scratchFolder();
  chmodSync(data, 0o500);
  const main = createRequire(import.meta.url).resolve('#service/cli/main.js');
  // Root could write there, so it gives that right up.
  const plain = process.getuid() === 0 ? ['--bounding-set=-all', '--inh-caps=-all'] : [];
  const flags = ['--check', '--listen', '0', '--data', data];
  const run = spawnSync('setpriv', [...plain, process.execPath, main, 'check', ...flags]);
  expect(String(run.stdout)).toMatch(/^fail +data +cannot write in .*permission denied/m);
  expect(run.status).toBe(1);
});
