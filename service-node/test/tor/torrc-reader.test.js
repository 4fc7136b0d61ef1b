import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TorControl } from '#service/tor/control.js';
import {
  askServiceSettings,
  parseTorrc,
  readTorrc,
  servicesIn,
} from '#service/tor/torrc-reader.js';
import { quote } from '#service/tor/torrc-syntax.js';
import { scratchFolder } from '../support/folder.js';
import { lacks } from '../support/programs.js';
import { startOfflineTor } from './offline-tor.js';

test.skipIf(lacks('tor'))('a torrc is read as tor itself reads it', async () => {
  const { folder, torrc, torControl } = await startOfflineTor((at) => {
    mkdirSync(join(at, 'more'));
    writeFileSync(join(at, 'more/2.conf'), 'HiddenServicePort 2\r\n');
    writeFileSync(join(at, 'more/1.conf'), `HiddenServiceDir ${at}/b\r\nHiddenServicePort 1`);
    writeFileSync(join(at, 'more/.0.conf'), 'HiddenServicePort 9');
    writeFileSync(join(at, 'more/3.conf.off'), 'HiddenServicePort 3');
    return String.raw`
  hiddenservicedir "${at}/caf\303\xa9 #1" # quoted
HiddenServicePort 80 8080# the gate
#HiddenServicePort 81
HiddenServicePort 82 ${'\\'}
# between
  [::1]:8082
HiddenServicePort "83 unix:\"/run/my gate\""
HIDDENSERVICEPORT	84 127.0.0.2
HiddenServiceExportCircuitID haproxy
HiddenServicePoWDefensesEnabled 1
%include ${at}/more/*.conf
%include ${at}/absent/*.conf
HiddenServiceExportCircuitID none
HiddenServicePoWDefensesEnabled 0`;
  });
  const local = (virtual, port = virtual, host = '127.0.0.1') => ({
    virtual,
    target: { host, port },
  });
  const expected = [
    {
      keys: `${folder}/café #1`,
      ports: [
        local(80, 8080),
        local(82, 8082, '::1'),
        { virtual: 83, target: { path: '/run/my gate' } },
        local(84, 84, '127.0.0.2'),
      ],
      sendsProxyLine: true,
      proofOfWork: true,
      isBackend: false,
    },
    {
      keys: `${folder}/b`,
      ports: [local(1), local(2)],
      sendsProxyLine: false,
      proofOfWork: false,
      isBackend: false,
    },
  ];
  const control = await TorControl.connect({ address: torControl });
  expect(servicesIn(await askServiceSettings(control))).toEqual(expected);
  expect(servicesIn(await readTorrc(torrc))).toEqual(expected);
});

test('a folder is included in order, and a loop is refused', async () => {
  const folder = scratchFolder();
  const torrc = join(folder, '.torrc');
  for (const name of ['b', 'a']) writeFileSync(join(folder, name), `Nickname ${name}`);
  writeFileSync(torrc, `%include ${folder}`);
  expect((await readTorrc(torrc)).map(([, value]) => value)).toEqual(['a', 'b']);
  writeFileSync(torrc, `%include ${torrc}`);
  await expect(readTorrc(torrc)).rejects.toThrow('or loops');
});

test('any value survives quoting, and any text is read or refused with its line', () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab1 "\\#é\t'), maxLength: 30 });
  const lines = fc.array(text).map((all) => all.join('\n'));
  const property = fc.property(text, lines, (value, torrc) => {
    expect(parseTorrc(`Key ${quote(value)} # x`)).toEqual([['key', value]]);
    try {
      parseTorrc(torrc);
    } catch (error) {
      expect(error.message).toMatch(/^line \d+: /);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(() => parseTorrc('\nKey "open')).toThrow('line 2: ');
});
