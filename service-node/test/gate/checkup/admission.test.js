import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postern } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { findings } from './findings.js';

const exempt = (conditions) => ({ token: 'exempt', ...conditions });

test.each([
  [[exempt({ path: '/*' })], /^warn rule 1 exempts every path, /],
  [[exempt({ path: '/feed' }), exempt({ path: '**' })], /^warn rule 2 exempts every path, /],
  [[exempt({ host: '*', query: [] })], /^warn rule 1 exempts every path, /],
  [[{ path: '/search', cost: 5 }, exempt({ path: '*' })], /^warn rule 2 .*no earlier rule matches/],
])('the rules %j get a warning', async (rules, warning) => {
  expect(await findings('admission', { rules })).toMatch(warning);
});

test.each([
  {},
  { mode: 'siege', price: 1 },
  { rules: [{ path: '/*', token: 'required' }] },
  { rules: [exempt({ path: '/' }), exempt({ path: '/static/*' }), exempt({ path: '*.css' })] },
  { rules: [exempt({ path: '/*', methods: ['OPTIONS'] }), exempt({ host: 'static.*' })] },
  { rules: [exempt({ path: '/*', header: 'X-Key: a' }), exempt({ query: { feed: '*' } })] },
])('%j gets none', async (plan) => {
  expect(await findings('admission', plan)).toBe('');
});

test('a gate that protects nothing is warned of, and passes', async () => {
  const data = scratchFolder();
  const config = join(data, 'gate.toml');
  writeFileSync(config, 'mode = "open"\nprice = 0\n[[rule]]\npath = "/*"\ntoken = "exempt"\n');
  const flags = ['--check', '--listen', `unix:${data}/gate`, '--data', data, '--config', config];
  const { status, stdout } = await postern(['check', ...flags]);
  expect(stdout).toMatch(/^warn +admission in open mode.*\nwarn .*price 0.*\nwarn .*rule 1 /m);
  expect(status).toBe(0);
});
