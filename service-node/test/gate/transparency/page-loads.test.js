// @module-tag slow
/** Who gets the challenge page. The browsers' headers were recorded from Debian 12's builds. */

import { describe, expect, test } from 'vitest';
import { audienceOf } from '#service/gate/http/visit.js';
import { lacks } from '../../support/programs.js';
import { startSite } from '../../support/site.js';
import { runClient } from './fixtures.js';

const HTML = 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8';
const inMode = (mode, accept) => ({ accept, 'sec-fetch-mode': mode, 'sec-fetch-dest': 'empty' });
const load = (mode) => ({ ...inMode(mode, HTML), 'upgrade-insecure-requests': '1' });
const from = (agent, accept = '*/*') => ({ 'user-agent': agent, accept });

test.each([
  ["a load through Chromium's service worker", load('navigate'), 'navigation'],
  ["a load through Firefox's, or with options through either", load('same-origin'), 'navigation'],
  ["a worker's own request with the headers of a load", load('cors'), 'navigation'],
  ['a script that asks for HTML', inMode('cors', 'text/html, application/xhtml+xml'), 'script'],
  ['the same, in same-origin mode', inMode('same-origin', 'text/html'), 'script'],
  ['an image through a worker', inMode('no-cors', 'image/avif,*/*;q=0.5'), 'script'],
  ['Links', from('Links (2.28; Linux 6.1.0 x86_64; GNU C 12.2; dump)'), 'navigation'],
  ["w3m's request for an image", from('w3m/0.5.3', 'image/*'), 'other'],
  ['git', from('git/2.39.5'), 'other'],
  [
    'a script that asks for HTML',
    { accept: 'text/html, */*', 'x-requested-with': 'XMLHttpRequest' },
    'other',
  ],
  ['a feed reader', from('Newsboat/2.21 (Linux x86_64)'), 'other'],
  ['a program whose name begins like that of a browser', from('LinksChecker/1'), 'other'],
])('%s', (_name, headers, audience) => {
  expect(audienceOf({ headers })).toBe(audience);
});

describe.each([
  ['w3m', '-dump', 'navigation'],
  ['lynx', '-dump', 'navigation'],
  ['links', '-dump', 'navigation'],
  ['curl', '-s', 'other'],
])('the real %s', (program, flag, audience) => {
  test.skipIf(lacks(program))(`counts as ${audience}`, async () => {
    const site = await startSite();
    await runClient(program, [flag, site.url.href]);
    expect(site.seen.map(audienceOf)).toEqual([audience]);
  });
});
