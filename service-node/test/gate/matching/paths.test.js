import { expect, test } from 'vitest';
import { rowsOf, termsOf, verdictOf } from './fixtures.js';

test.each([
  ...rowsOf('/api/*', {
    all: [
      ...['/api/%23a%3Ab', '/api/a%2Fb', '/api/100%25%20a', '/api/./a', '/api/100%', '/api/a%3Fb'],
      ...['/api/a;v=1', '/api/a%5Cb', '/api/http%3A%2F%2Fa', '/api/a...b', '/api/..a', '/api/%E9'],
      ...['/api/a.php/b', '/api/./a%2Fb%23c%2520d', `/api/./${'%E6%97%A5'.repeat(100)}%23%2F%25`],
    ],
    some: [
      ...['..', '..%2f', '%2e.%5c', '%252e%252e/', '%2525252e%2525252e/', '..\\', '..;/', '..#'],
      ...['..%3b/', '..%3f', '..%2500', '..%20/', '..+/', '.%2509./', '.%ff./', '.../', 'a/../b'],
      ...['%c0%ae%c0%ae/', '..%c0%af', '%e0%80%ae./', '%u002e./', '%ef%bc%8e./', '%e2%80%a5/'],
      ...['a%2f..%2f..', 'a%0d%0ab', '.', `%${'25'.repeat(200)}41`],
    ].map((it) => `/api/${it}`),
    none: ['/apis/a', '/a/api/b'],
  }),
  ...rowsOf('/*.rss', {
    all: ['/a.rss', '/a/b.rss?c', '/a%20b.rss', '/a%2Fb.rss', '/./a.rss', '/a.py/b.rss'],
    some: [
      ...[';', '%3B', '%3F', '%253F', '#', '%23', '%00', '%2500', '%0a', '&', '%26'].map(
        (it) => `/a${it}x.rss`,
      ),
      ...['/a;x/b.rss', '//a.rss', '/\\a.rss', '/index.php/x.rss', '/A.ASPX/x.rss'],
      ...['/index.ph%70/x.rss', '/index.php%2fx.rss', '/index.php./x.rss', '/cgi-bin/a/x.rss'],
      ...['/a.RSS', '/a.rss/', '/a.rss.', '/a.rss%20', '/a%2erss', '/a.rss;x', '/a.rss/b/..'],
    ],
    none: ['/a?.rss', '/a.rssx', '/a.rss/b'],
  }),
  ...rowsOf('/*/info/refs', {
    all: ['/a/b.git/info/refs'],
    some: ['/./info/refs', '/a/../info/refs', '/a/info//refs', '/a/info\\refs', '/a/info;x/refs'],
    none: ['/info/refs'],
  }),
  ...rowsOf('/index.php/*.rss', { all: ['/index.php/a.rss'] }),
  ...rowsOf('/*.php', { some: ['/a.php/b'] }),
  ...rowsOf('/.*', { all: ['/.a'], some: ['/./admin', '/.%2fadmin', '/.;/admin'] }),
  ...rowsOf('/d%C3%A9%23/*', { all: ['/d%C3%A9%23/a%2Fb'], some: ['/d%c3%a9%23/a'], none: ['/d'] }),
  ...rowsOf('/a%2A', { all: ['/a%2A'], some: ['/a*'], none: ['/ab'] }),
  ...rowsOf('/search', {
    some: ['/search.', '/search%20', '/search%3Fa', '/search%00a', '//a#/search', '/%C5%BFearch'],
    none: ['/search/a', '/search.a'],
  }),
  ...rowsOf('/*', { some: ['*'] }),
])('%s matches %s in %s of its readings', (path, target, verdict) => {
  expect(verdictOf({ path }, target)).toBe(verdict);
});

test.each(['./admin', 'admin%3Fa', 'admin;a', '%2561dmin', 'a%2f..%2fadmin', '%2fadmin', 'admin.'])(
  'a rule before an exempt prefix holds for %s under it',
  (rest) => {
    const rules = [
      { path: '/api/admin', token: 'required' },
      { path: '/api/*', token: 'exempt' },
    ];
    expect(termsOf(rules, `/api/${rest}`)).toBe(rules[0]);
  },
);

test('a cheap ending does not hide a costly page', () => {
  const rules = [{ path: '/*.css' }, { path: '/*', cost: 9 }];
  const targets = ['/a.css', '/a;.css', '/a.php/b.css', '/a.CSS'];
  expect(targets.map((it) => termsOf(rules, it).cost)).toEqual([undefined, 9, 9, 9]);
});

test('a rule for a script leaves an exempt prefix under that script alone', () => {
  const rules = [
    { path: '/index.php', token: 'required' },
    { path: '/index.php/feed/*', token: 'exempt' },
  ];
  expect(termsOf(rules, '/index.php/feed/a')).toBe(rules[1]);
});

test('a path that cannot be read is still subject to the other conditions', () => {
  const rules = [
    { path: '/search', host: 'app.*', token: 'required' },
    { header: 'X-Key', token: 'exempt' },
  ];
  const tokenOf = (...lines) => termsOf(rules, `/${'a'.repeat(2000)}`, ...lines).token;
  expect(tokenOf('Host: app.test', 'X-Key: 1')).toBe('required');
  expect(tokenOf('Host: www.test', 'X-Key: 1')).toBe('exempt');
  expect(tokenOf('Host: www.test')).toBeUndefined();
});
