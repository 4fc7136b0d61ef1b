import { expect, test } from 'vitest';
import { ruleOptionsFor } from '#service/gate/rules.js';
import { startGate } from '../support/gate.js';
import { ask, SCRIPT } from '../support/http.js';
import { buyPass, mintTokens, spend } from '../support/tokens.js';

const FEEDS = { path: '/feeds/*', methods: ['GET'], token: 'exempt' };
const SEARCH = { path: '/search', token: 'required', cost: 4 };
const FILES = { path: '/dépôt/*', cost: 2 };
const rules = [FEEDS, SEARCH, FILES];

test.each([
  '/search?q=/feeds/a',
  '/SEARCH',
  '//search',
  '/search/',
  '/search#a',
  '/%73earch',
  '/%2573earch',
  '/search;a=b',
  '/./search',
  '/feeds/../search',
  '/feeds/%2e%2E/search',
  '/feeds/..%2fsearch',
  '/feeds/..;/search',
  '/feeds/..\\search',
  '/feeds/%252e%252e/search',
  '/feeds/%%32%65%%32%65/search',
  '/search//../',
  '/%73earch#a',
  '//host/search',
  '/\\host/%73earch#a',
])('%s does not get round a rule', (target) => {
  expect(ruleOptionsFor(rules, 'GET', target)).toBe(SEARCH);
});

test.each([
  '/feeds/../x',
  '/feeds//x',
  '/feeds/%2e%2e/x',
  '/feeds/a%00',
  '/FEEDS/a',
  '/feedsx',
  '/searching',
])('%s gets the usual terms', (target) => expect(ruleOptionsFor(rules, 'GET', target)).toEqual({}));

test('rules go by method, and by a path in either spelling', () => {
  const termsOf = (method) => ruleOptionsFor(rules, method, '/feeds/a%20b.xml?since=../1');
  expect(['GET', 'HEAD', 'POST'].map(termsOf)).toEqual([FEEDS, FEEDS, {}]);
  expect(ruleOptionsFor(rules, 'GET', '/d%C3%A9p%C3%B4t/a')).toBe(FILES);
});

test('a path that can be read under two rules gets the strictest of both', () => {
  const [cheap, rest] = [{ path: '/cheap/*' }, { path: '/*', cost: 9 }];
  const termsOf = (target) => ruleOptionsFor([cheap, SEARCH, FEEDS, rest], 'GET', target);
  expect(termsOf('/cheap/../search')).toEqual({ token: 'required', cost: 4 });
  expect(termsOf('/cheap/../other')).toEqual({ cost: 9 });
  expect(['/cheap/a', '/search', '/feeds/a'].map(termsOf)).toEqual([cheap, SEARCH, FEEDS]);
});

test('a path too long to read in every way gets the strictest terms, but a long query does not', () => {
  const long = 'a/'.repeat(512);
  expect(ruleOptionsFor(rules, 'GET', `/feeds/${long}`)).toEqual({ token: 'required', cost: 4 });
  expect(ruleOptionsFor([FEEDS], 'GET', `/feeds/${long}`)).toEqual({ cost: 1 });
  expect(ruleOptionsFor(rules, 'GET', `/feeds/a?${long}`)).toBe(FEEDS);
});

test('an exempt path is served in a siege, and spends no token', async () => {
  const gate = await startGate({ rules });
  const [token] = await mintTokens(gate);
  const reply = await ask(gate, '/feeds/all', { headers: { 'postern-token': token } });
  expect([reply.status, reply.pass]).toEqual([200, undefined]);
  expect((await ask(gate, '/other', { headers: SCRIPT })).status).toBe(401);
  expect((await spend(gate, token)).status).toBe(200);
});

test('a costly path needs a pass on a calm day, and uses more of it', async () => {
  const gate = await startGate({ mode: 'auto', rules, passRequests: 8 });
  expect((await ask(gate, '/search')).code).toBe('token-needed');
  const headers = { cookie: await buyPass(gate) };
  const codes = [];
  for (const path of ['/', '/search', '/', '/search', '/search', '/']) {
    codes.push((await ask(gate, path, { headers })).code ?? 'served');
  }
  expect(codes).toEqual(['served', 'served', 'served', 'served', 'pass-used-up', 'served']);
});
