import { expect, test } from 'vitest';
import { address, httpUrl, tokenTypes, wholeNumber } from '#service/common/values.js';
import { postern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { startSite } from '../support/site.js';

const GATE = 'gate --listen 0 --data DATA --upstream';

test.each([
  ['', 'Usage: postern'],
  ['nonsense', "unknown command 'nonsense'"],
  ['gate --listen 0 --data DATA', "required option '--upstream"],
  [`${GATE} SITE/path`, 'bare origin'],
  [`${GATE} abc.onion`, 'not its onion address'],
  [`${GATE} SITE --mode panic`, 'open, siege'],
  [`${GATE} SITE --token-types 1`, 'must be 5 or 5,1'],
  ['demo --listen 0 --price cheap', 'whole number'],
  ['fetch', "missing required argument 'url'"],
  ['fetch SITE -H no-colon', 'Name: value'],
  ['fetch SITE -H Host:other.test', 'Host header cannot be set'],
  ['fetch SITE -H expect:100-continue', 'expect header cannot be set'],
  ['fetch SITE -H Content-Length:9 -d a', 'Content-Length header cannot be set'],
  ['fetch SITE -X G/T', 'method'],
  ['fetch SITE -X GET -d a=1', 'cannot have body'],
  ['pass SITE --socks nonsense', 'HOST:PORT'],
  ['tokens SITE --count 0', 'whole number from 1'],
])('"postern %s" exits with 2 and says: %s', async (line, advice) => {
  const site = await startSite();
  const args = (line.match(/\S+/g) ?? []).map((word) =>
    word.replace('SITE', site.url.origin).replace('DATA', scratchFolder),
  );
  const result = await postern(args);
  expect(result).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(advice) });
  expect(site.sockets).toEqual([]);
});

test.each([
  ['--help', /demo.*gate.*fetch.*tokens.*pass/s],
  ['--version', /^\d+\.\d+\.\d+\n$/],
])('"postern %s" answers on stdout', async (flag, answer) => {
  const stdout = expect.stringMatching(answer);
  expect(await postern([flag])).toEqual({ status: 0, stdout, stderr: '' });
});

test.each([
  ['8080', address, { host: '127.0.0.1', port: 8080 }],
  ['[::1]:80', address, { host: '::1', port: 80 }],
  ['site.test:81/a', (text) => httpUrl(text).href, 'http://site.test:81/a'],
  ['site.test/?to=http://b', (text) => httpUrl(text).href, 'http://site.test/?to=http://b'],
  ['1,5,1', tokenTypes, [5, 1]],
])('the value %j is understood', (text, parse, value) => {
  expect(parse(text)).toEqual(value);
});

test.each([
  ...['', 'host', ':80', 'host:65536', '::1:80'].map((text) => [text, address]),
  ...['', 'ftp://site.test', 'http://'].map((text) => [text, httpUrl]),
  ...['', '5,2', '5,'].map((text) => [text, tokenTypes]),
  ...['', '-1', '1.5', '1e1', '11'].map((text) => [text, wholeNumber(0, 10)]),
])('the value %j is refused with advice', (text, parse) => {
  expect(() => parse(text)).toThrow(/^It must be /);
});
