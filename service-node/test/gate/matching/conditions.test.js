import { describe, expect, test } from 'vitest';
import { parseConfig } from '#service/gate/settings/sources.js';
import { ask } from '../../support/http.js';
import { LISTENERS } from '../hostile/fixtures.js';
import { rowsOf, termsOf, verdictOf } from './fixtures.js';

test.each([
  ...rowsOf('do=feed', {
    all: [
      'do=feed',
      'a=1&do=feed&b',
      'do=feed&a=1;2',
      'do=feed&redo=1',
      `do=feed&a=${'b'.repeat(15_000)}`,
    ],
    some: [
      ...[
        'do=a',
        'DO=a',
        'd%6f=a',
        'd%256f=a',
        'do[]=a',
        '[do]=a',
        '+do=a',
        'do%00x=a',
        'do',
      ].flatMap((it) => [`do=feed&${it}`, `${it}&do=feed`]),
      ...['do=feed&a=1;do=b', 'a=1;do=feed', 'do=feed;a', 'a#&do=feed', 'do=feed#a', '?do=feed'],
      ...['do=feed&do=feed', 'Do=feed', 'do=FEED', 'do=%66eed', 'do=%2566eed', 'do=feed%00a'],
      ...['do=feed+', `${'a&'.repeat(1000)}do=feed`],
    ],
    none: ['', 'do', 'do=feeds', 'undo=feed', 'a=do=feed', 'a=%26do%3Dfeed'],
  }),
  ...rowsOf('a_b=1', { some: ['a.b=1', 'a+b=1', 'a[b=1'], none: ['ab=1'] }),
  ...rowsOf('raw', { all: ['raw', 'raw=', 'raw=1&raw=2'], some: ['RAW'], none: ['a=raw'] }),
  ...rowsOf('q=', { all: ['q', 'q='], none: ['q=1'] }),
  ...rowsOf('q=a b,c/*', { all: ['q=a+b,c/', 'q=a%20b%2Cc%2Fd'], some: ['q=a%2Bb,c/'] }),
  ...rowsOf('q=*.png', { all: ['q=a.png'], some: ['q=a%00.png', 'q=a;.png', 'q=a#.png'] }),
  ...rowsOf('q=a,b', { some: ['q=a&q=b'] }),
  ...rowsOf('f[a]=1', { all: ['f[a]=1&f[b]=2', 'f%5Ba%5D=1'], none: ['f[b]=1'] }),
  ...rowsOf(['a=1', 'b'], { all: ['b&a=1'], some: ['B&a=1'], none: ['a=1', 'b'] }),
])('query %j matches ?%s in %s of its readings', (query, text, verdict) => {
  expect(verdictOf({ query }, `/a?${text}`)).toBe(verdict);
});

test.each([
  '/a#?do=feed',
  '/a%3Fdo=other?do=feed',
  '/a%3Fdo=feed',
  '/a&do=feed',
  '/a%26do=b?do=feed',
])('sites disagree on where the query of %s is', (target) =>
  expect(verdictOf({ query: 'do=feed' }, target)).toBe('some'),
);

test.each([
  ...rowsOf('User-Agent: git/*', {
    all: [
      ['User-Agent: git/2'],
      ['user-agent: git/2 (a, b)'],
      ['User-Agent: git/1', 'User-Agent: git/2'],
    ],
    some: [
      ['User-Agent: git/2', 'User-Agent: a'],
      ['User-Agent: a', 'User-Agent: git/2'],
      ['User-Agent: git/2', 'User_Agent: a'],
      ['User-Agent: git/2', 'Connection: close', 'Connection: a, USER-AGENT'],
      ['User_Agent: git/2'],
      ['User-Agent: GIT/2'],
      ['User-Agent: a, git/2'],
      [`User-Agent: ${','.repeat(300)}git/2`],
    ],
    none: [[], ['User-Agent: legit/2'], ['X-User-Agent: git/2']],
  }),
  ...rowsOf('X-Key', { all: [['x-key: '], ['X-Key: a']], none: [['A: X-Key']] }),
  ...rowsOf('A: b, c:d', { all: [['A: b, c:d']], some: [['A: b', 'A: c:d']] }),
  ...rowsOf('A: é', { all: [['A: \xc3\xa9']] }),
  ...rowsOf('Cookie: a=1', { some: [['Cookie: b=2; a=1']] }),
  ...rowsOf('Upgrade: websocket', {
    all: [['Upgrade: websocket', 'Connection: keep-alive, Upgrade']],
    some: [['Upgrade: websocket'], ['Upgrade: websocket', 'Connection: a;upgrade']],
  }),
])('header %j matches %j in %s of its readings', (header, lines, verdict) => {
  expect(verdictOf({ header }, '/', ...lines)).toBe(verdict);
});

test.each([
  ...rowsOf('static.*', {
    all: ['static.a.onion', 'STATIC.a.onion:80', 'static.a.onion.', 'static.a.onion.:8080'],
    none: ['a.onion', 'www.static.a.onion', 'static.'],
  }),
  ...rowsOf('A.onion.', { all: ['a.onion', 'a.onion.:1'], none: ['b.a.onion'] }),
  ...rowsOf('[::1]', { all: ['[::1]', '[::1]:80'] }),
])('host %j matches %j in %s of its readings', (host, name, verdict) => {
  expect(verdictOf({ host }, '/', `Host: ${name}`)).toBe(verdict);
});

test('a target that begins with two slashes may name the host', () => {
  expect(verdictOf({ host: 'static.*' }, '//www.test/', 'Host: static.test')).toBe('some');
  expect(verdictOf({ host: 'static.*' }, '/\\a@St%61tic.test/', 'Host: www.test')).toBe('some');
});

test('a cheap rule that only may match does not hide a costly one', () => {
  const rules = [{ query: 'do=show' }, { path: '/*', token: 'required' }];
  expect(termsOf(rules, '/?do=show')).toBe(rules[0]);
  expect(termsOf(rules, '/?do=show&do=search').token).toBe('required');
});

describe('in the settings file', () => {
  const ruleOf = (line) => parseConfig(`[[rule]]\n${line}`, '/').rules[0];

  test.each([
    ['path = "*.rss"', { path: '*.rss' }],
    ['host = "static.*"', { host: 'static.*' }],
    ['query = "a=1,2"', { query: ['a=1,2'] }],
    ['query = { a = "1" }', { query: ['a=1'] }],
    ['header = ["A: b, c", "D"]', { header: ['A: b, c', 'D'] }],
    ['header = { "User-Agent" = "git/*" }', { header: ['User-Agent: git/*'] }],
  ])('%s is a rule', (line, rule) => expect(ruleOf(line)).toEqual(rule));

  test.each([
    ['path = "/a?b=1"', 'query = "NAME=VALUE"'],
    ['host = "a.onion:80"', 'no scheme, port or path'],
    ['host = ["a", "b"]', 'one plain value'],
    ['query = "a=1&b=2"', 'as a list'],
    ['query = "?a=1"', 'no ? before it'],
    ['query = "a*=1"', 'no * in the name'],
    ['query = ""', 'NAME=VALUE'],
    ['query = []', 'one or more'],
    ['query = true', 'in quotes'],
    ['header = "User-Agent=git/*"', '"User-Agent: git/*"'],
    ['header = {}', '"NAME: VALUE"'],
    ['header.A = "b"', '"NAME: VALUE"'],
    ['header = [["A"]]', '"NAME: VALUE"'],
  ])('%s is refused with advice', (line, advice) => {
    expect(() => ruleOf(line)).toThrow(/^line 2: \w+ is invalid/);
    expect(() => ruleOf(line)).toThrow(advice);
  });
});

describe.each(LISTENERS)('%s', (_name, start) => {
  test('exempts git and a host of files, and nothing beside them', async () => {
    const git = { path: '/*/info/refs', query: 'service=git-*', header: { 'User-Agent': 'git/*' } };
    const rules = [git, { host: 'static.*' }].map((it) => ({ ...it, token: 'exempt' }));
    const gate = await start({ rules });
    const refs = '/a/info/refs?service=git-upload-pack';
    const statuses = [];
    for (const [target, headers] of [
      [refs, { 'user-agent': 'git/2' }],
      ['/a', { host: 'Static.site.test:81' }],
      [refs, { 'user-agent': 'curl/8' }],
      [`${refs}&service=a`, { 'user-agent': 'git/2' }],
      ['/a', { host: 'site.test' }],
    ]) {
      statuses.push((await ask(gate, target, { headers })).status);
    }
    expect(statuses).toEqual([200, 200, 503, 503, 503]);
  });

  test('opens a status page only to a request that meets the whole rule', async () => {
    const rules = [
      { path: '/server-status', header: 'X-Key: k' },
      { path: '/*-info' },
      { query: 'a' },
    ];
    const gate = await start({ mode: 'auto', rules });
    const statusOf = async (target, key) =>
      (await ask(gate, target, { headers: { 'x-key': key } })).status;
    expect(await statusOf('/server-status', 'k')).toBe(200);
    expect(await statusOf('/server-status', ['a', 'k'])).toBe(404);
    expect(await statusOf('/server-info?a', 'k')).toBe(404);
  });
});
