import { describe, expect, test } from 'vitest';
import { torrcFiles } from '#service/demo/tor-network/torrc.js';

const authority = {
  orPort: 5000,
  dirPort: 7000,
  v3Identity: 'A'.repeat(40),
  fingerprint: 'B'.repeat(40),
};
const onion = { directory: '/data/onion', ports: { 80: '127.0.0.1:8080' }, proxyProtocol: false };
const hosting = (...services) => ({ kind: 'service', services });

function lines(settings) {
  const defaults = { name: 'node', directory: '/data', authority, role: { kind: 'client' } };
  return torrcFiles({ ...defaults, ...settings }).torrc.split('\n');
}

describe.each([
  { kind: 'authority', voteOffset: 0 },
  { kind: 'relay' },
  { kind: 'client' },
  hosting(onion),
])('the torrc of a $kind', (role) => {
  test('names the private authority as its only directory', () => {
    expect(lines({ role }).filter((line) => /DirAuthority|Fallback/.test(line))).toEqual([
      `DirAuthority authority orport=5000 no-v2 v3ident=${'A'.repeat(40)} 127.0.0.1:7000 ${'B'.repeat(40)}`,
      'UseDefaultFallbackDirs 0',
    ]);
  });

  test('listens on loopback alone, and has no default SOCKS port', () => {
    const listeners = lines({ role }).filter((line) => /^(OR|Dir|Socks|Control)Port /.test(line));
    expect(listeners).toContainEqual(expect.stringMatching(/^SocksPort/));
    for (const line of listeners) expect(line).toMatch(/^\w+ (0$|127\.0\.0\.1:)/);
  });

  test('cannot be made without a whole authority', () => {
    expect(() => lines({ role, authority: undefined })).toThrow();
    for (const field of Object.keys(authority)) {
      const partial = { ...authority, [field]: '' };
      expect(() => lines({ role, authority: partial })).toThrow('a directory authority needs');
    }
  });
});

test('relays are not exits', () => {
  expect(lines({ role: { kind: 'relay' } })).toContain('ExitRelay 0');
});

test('a path keeps its spaces, quotes, backslashes and hash signs', () => {
  expect(lines({ directory: '/a b/"c"\\#d' })).toContain('DataDirectory "/a b/\\"c\\"\\\\#d"');
});

test.each([
  { directory: '/data\nUseDefaultFallbackDirs 1' },
  { role: { kind: 'relay' }, name: 'a\nExitRelay 1' },
  { role: { kind: 'relay' }, name: 'a\\' },
])('no value can add or swallow a line: %j', (settings) => {
  expect(() => lines(settings)).toThrow('control character');
});

test.each([
  '192.0.2.1:80',
  'example.org:80',
  '127.0.0.1',
  '127.0.0.1:0',
  '127.0.0.1:65536',
  '127.0.0.1:80\n',
])('an onion service cannot lead to %j', (target) => {
  const role = hosting({ ...onion, ports: { 80: target } });
  expect(() => lines({ role })).toThrow('must be 127.0.0.1:PORT');
});

test('only the service that asks for the PROXY line gets it', () => {
  const role = hosting({ ...onion, directory: '/data/gated', proxyProtocol: true }, onion);
  expect(lines({ role }).filter((line) => line.startsWith('HiddenService'))).toEqual([
    'HiddenServiceDir "/data/gated"',
    'HiddenServicePort 80 127.0.0.1:8080',
    'HiddenServiceExportCircuitID haproxy',
    'HiddenServiceDir "/data/onion"',
    'HiddenServicePort 80 127.0.0.1:8080',
  ]);
});
