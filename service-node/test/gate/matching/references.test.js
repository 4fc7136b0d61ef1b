/** The rules against what other programs make of the same requests. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join, posix, win32 } from 'node:path';
import querystring from 'node:querystring';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '#support/redis.js';
import { scratchFolder } from '../../support/folder.js';
import { ask, until } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { verdictOf } from './fixtures.js';

const joined = (pieces, maxLength) => fc.string({ unit: fc.constantFrom(...pieces), maxLength });

const PIECES = [
  ...[
    '/',
    '/',
    '/',
    'a',
    'a',
    'api',
    'admin',
    '.rss',
    '.',
    '..',
    '\\',
    ';',
    '#',
    '%',
    '%25',
    '%20',
  ],
  ...['%2e', '%2f', '%5c', '%3b', '%3f', '%23', '%09', '%252e', '%252f', '%61dmin', '/./', '/../'],
];
const PATHS = fc
  .tuple(
    fc.constantFrom('/', '/api/', '/admin'),
    joined(PIECES, 6),
    fc.constantFrom('', '.rss', '/admin'),
  )
  .map((parts) => parts.join(''));
const PATTERNS = [
  ['/api/*', /^\/api\//s],
  ['/*.rss', /^\/.*\.rss$/s],
  ['/admin', /^\/admin$/],
  ['/api/*/admin', /^\/api\/.*\/admin$/s],
];

const READERS = [
  (path) => (URL.canParse(path, 'http://a') ? new URL(path, 'http://a').pathname : undefined),
  (path) => posix.normalize(path),
  (path) => win32.normalize(`C:${path}`).slice(2).replaceAll('\\', '/'),
  (path) => querystring.unescape(path),
  (path) => path.replace(/;[^/]*/g, ''),
];

/** Returns how many of the patterns exempt the path. */
function checkReading(path, reading) {
  const verdicts = PATTERNS.map(([pattern, reference]) => {
    const verdict = verdictOf({ path: pattern }, path);
    const allowed = reference.test(reading) ? ['some', 'all'] : ['none', 'some'];
    expect(allowed, `${pattern} for ${path}, read as ${reading}`).toContain(verdict);
    return verdict;
  });
  return verdicts.filter((it) => it === 'all').length;
}

test('no chain of parsers reads a path out of an exemption, or into a rule that missed it', () => {
  let exempted = 0;
  const chains = fc.array(fc.constantFrom(...READERS), { minLength: 1, maxLength: 4 });
  const property = fc.property(PATHS, chains, (path, chain) => {
    const reading = chain.reduce((it, read) => it && read(it), path);
    if (reading) exempted += checkReading(path, reading);
  });
  fc.assert(property, { seed: 16, numRuns: 4000 });
  expect(exempted).toBeGreaterThan(400);
});

test.skipIf(lacks('nginx'))('nor does nginx', async () => {
  const [folder, port] = [scratchFolder(), await freePort()];
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (it) => `${it}_temp_path ${it};`,
  );
  const server = `server { listen 127.0.0.1:${port}; access_log off; return 200 $uri; }`;
  const config = `daemon off; master_process off; pid pid; events {} http { ${paths.join(' ')} ${server} }`;
  writeFileSync(join(folder, 'nginx.conf'), config);
  const child = spawn('nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], {
    stdio: 'ignore',
  });
  onTestFinished(() => child.kill('SIGKILL') && once(child, 'exit'));
  await until(() => ask({ port }).catch(() => false));

  let exempted = 0;
  for (const path of fc.sample(PATHS, { seed: 16, numRuns: 600 })) {
    const { status, text } = await ask({ port }, path);
    if (status === 200) exempted += checkReading(path, text);
  }
  expect(exempted).toBeGreaterThan(60);
});

test('whatever is escaped as one segment stays exempt under a prefix', () => {
  const names = joined([...'ab.%#?;/\\ +é日'], 6).map((it) => `a${it}`);
  const property = fc.property(
    names.filter((it) => !/\.[ +]*\./.test(it)),
    (name) => {
      expect(verdictOf({ path: '/api/*' }, `/api/${encodeURIComponent(name)}/b`)).toBe('all');
    },
  );
  fc.assert(property, { seed: 16, numRuns: 2000 });
});

test('no parser of queries reads a parameter out of an exemption, or into a rule that missed it', () => {
  const pieces = [
    'do=feed',
    'do=feed',
    'do=a',
    'd%6f=feed',
    'do=%66eed',
    'a=',
    '&',
    '&',
    '&',
    ';',
    '#',
  ];
  let exempted = 0;
  const property = fc.property(joined(pieces, 6), (query) => {
    const values = [
      new URL(`http://a/?${query}`).searchParams.getAll('do'),
      [querystring.parse(query).do ?? []].flat(),
      [querystring.parse(query.replaceAll(';', '&')).do ?? []].flat(),
    ].flatMap((all) => [all[0], all.at(-1), all.join()]);
    const verdict = verdictOf({ query: 'do=feed' }, `/?${query}`);
    if (values.includes('feed')) expect(verdict).not.toBe('none');
    if (values.some((it) => it !== 'feed')) expect(verdict).not.toBe('all');
    if (verdict === 'all') exempted++;
  });
  fc.assert(property, { seed: 16, numRuns: 4000 });
  expect(exempted).toBeGreaterThan(100);
});
