import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../support/folder.js';
import { lacks } from '../../support/programs.js';
import { startSite } from '../../support/site.js';
import { startOfflineTor } from '../../tor/offline-tor.js';
import { scriptedTor } from '../../tor/scripted-tor.js';
import { findings } from './findings.js';

const PROXY = 'HiddenServiceExportCircuitID haproxy';
const POW = 'HiddenServicePoWDefensesEnabled 1';
const SSH = 'HiddenServicePort 22';

/** A name, the service's further lines, whether the gate expects the PROXY line, and the verdict. */
const CASES = [
  ['both', [PROXY, POW], true, /^ok .*on both sides\nok .*switched on$/],
  ['neither', [SSH, POW], false, /^ok .*on either side\nok .*switched on$/],
  ['only-tor', [PROXY, POW], false, /^fail .*the gate expects none. Give the gate --proxy/],
  ['only-gate', [POW], true, /^fail .*only-gate sends none. Add "HiddenServiceExport/],
  ['only-gate-ssh', [SSH, POW], true, /^fail .*sends none. Drop --proxy-protocol, since/],
  ['ssh', [SSH, PROXY, POW], true, /^fail port 22 .*127.0.0.1:22, which gets the PROXY line/m],
  ['no-pow', [PROXY], true, /^fail .*proof of work switched off.*Add "HiddenServicePoW/m],
];

const gateAt = (folder, name) => ({ path: join(folder, `${name}.gate`) });

function torOnPath(script) {
  const folder = scratchFolder();
  if (script) writeFileSync(join(folder, 'tor'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv('PATH', folder);
  onTestFinished(() => vi.unstubAllEnvs());
}

describe.skipIf(lacks('tor'))('with a real tor', () => {
  test('the control port and the torrc give the same verdict on each service', async () => {
    const [{ url: upstream }, exposed] = [await startSite(), await startSite()];
    const { folder, torrc, torControl } = await startOfflineTor((at) =>
      [...CASES, ['bypass', [`HiddenServicePort 81 ${exposed.port}`, POW]]]
        .flatMap(([name, lines]) => [
          `HiddenServiceDir ${at}/${name}`,
          `HiddenServicePort 80 unix:${gateAt(at, name).path}`,
          ...lines,
        ])
        .join('\n'),
    );
    const expectVerdict = async (name, more, verdict) => {
      const plan = { upstream, listen: gateAt(folder, name), ...more };
      expect(await findings('tor', { ...plan, torControl })).toMatch(verdict);
      expect(await findings('torrc', { ...plan, torrc, torControl })).toMatch(verdict);
    };
    for (const [name, , proxyProtocol, verdict] of CASES) {
      await expectVerdict(name, { proxyProtocol }, verdict);
    }
    await expectVerdict('absent', {}, /^fail no onion service leads to the gate/);
    await expectVerdict('bypass', { upstream: exposed.url }, /^fail port 81 .*past the gate/m);
    const embedded = { upstream: undefined, onionKeys: join(folder, 'no-pow') };
    await expectVerdict('absent', embedded, /^fail .*no-pow has tor's proof of work switched off/);
  });

  test('a control port that refuses, or is not there, is reported', async () => {
    const { folder, torControl } = await startOfflineTor(() => '');
    const plan = { listen: gateAt(folder, 'a'), upstream: (await startSite()).url, torControl };
    expect(await findings('tor', plan)).toMatch(/^fail no onion service/);
    const torPasswordFile = join(folder, 'password');
    writeFileSync(torPasswordFile, 'hunter2');
    expect(await findings('tor', { ...plan, torPasswordFile })).toMatch(
      /^fail (?!.*hunter2).*refused AUTHENTICATE.*right password/,
    );
    expect(await findings('tor', { ...plan, torControl: gateAt(folder, 'b') })).toMatch(
      /^fail .*ENOENT.*Start or reload tor/,
    );
  });

  test("the extra lines and the keys of the gate's own tor are judged too", async () => {
    const [data, { url: upstream }] = [scratchFolder(), await startSite()];
    const torrcExtra = join(data, 'extra');
    writeFileSync(torrcExtra, SSH);
    mkdirSync(join(data, 'onion'));
    chmodSync(join(data, 'onion'), 0o755);
    expect(await findings('tor', { data, upstream, onion: true, torrcExtra })).toMatch(
      /^ok .*built with proof of work\nfail .*chmod 700.*\nfail port 22 /s,
    );
  });
});

test('tor is sent nothing but a login and GETCONF', async () => {
  torOnPath();
  const tor = await scriptedTor((_, socket) => socket.write('250 OK\r\n'), { password: 'word' });
  vi.stubEnv('POSTERN_TOR_PASSWORD', 'word');
  await findings('tor', { listen: gateAt(scratchFolder(), 'a'), torControl: tor.options.address });
  expect(tor.heard.map((line) => line.split(' ')[0])).toEqual(['AUTHENTICATE', 'GETCONF']);
});

test.each([
  ['was built without proof of work', 'echo "pow: no"', /^fail .*has no proof of work.*Install/],
  ['is not installed', undefined, /^fail tor is not on PATH/],
])('a tor that %s is reported', async (_state, script, advice) => {
  torOnPath(script);
  expect(await findings('tor', { onion: true })).toMatch(advice);
});

test('a tor that cannot be seen is not passed', async () => {
  expect(await findings('tor', {})).toMatch(/^skip give --torrc/);
});
