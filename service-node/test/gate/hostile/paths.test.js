/** No spelling of a path gets round a rule, in any way of running the gate. */

import { describe, expect, test } from 'vitest';
import { ask, dial, requestTo } from '../../support/http.js';
import { startCheck } from '../embedding/front.js';
import { LISTENERS } from './fixtures.js';

const rules = [
  { path: '/feeds/*', token: 'exempt' },
  { path: '/files/*', cost: 2 },
  { path: '/search', token: 'required' },
  { path: '/dépôt/*', token: 'required' },
];

/** Each character is one byte on the wire. */
const TRICKS = [
  '//search',
  '/%73earch',
  '/SEARCH/',
  '/search#/../feeds/a',
  '/feeds/../search',
  '/feeds/%2e%2e%2fsearch',
  '/feeds/%%32%65%%32%65/search',
  '/feeds/%2%65%2%65/search',
  '/feeds/..;/search',
  '/feeds/..\\search',
  '/feeds/.\t./search',
  '/files/../search',
  '/sea\trch',
  '/d%c3%a9p%c3%b4t/a',
  '/d\xc3\xa9p\xc3\xb4t/a',
  '/.well-known/postern/../../search',
  'http://site.test/search',
];

describe.each(['auto', 'siege'])('in %s mode', (mode) => {
  test.each(LISTENERS)('%s lets no trick reach a guarded path', async (_name, start) => {
    const gate = await start({ mode, rules });
    for (const target of [...TRICKS, '/feeds/a%20b']) {
      const request = requestTo(gate, `GET ${target}`, 'Connection: close');
      await (await dial(gate, request)).rest();
    }
    expect(gate.site.seen.map(({ url }) => url)).toEqual(['/feeds/a%20b']);
  });

  test('nor does the check, whatever its front server lets by', async () => {
    const gate = await startCheck({ mode, rules });
    const allowed = [];
    for (const target of [...TRICKS, '/search HTTP/1.1', '/feeds/a%20b']) {
      const headers = {
        'x-forwarded-method': 'get',
        'x-forwarded-uri': target,
        'x-forwarded-host': gate.host,
      };
      if ((await ask(gate, '/check', { headers })).status === 204) allowed.push(target);
    }
    expect(allowed).toEqual(['/feeds/a%20b']);
  });
});
