/** `postern fetch`, `tokens` and `pass`. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { postern, startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { startGate } from '../support/gate.js';
import { ask } from '../support/http.js';
import { deadSite, GREETING, startSite } from '../support/site.js';
import { spend } from '../support/tokens.js';

const SOLVING = 'postern: solving the puzzle\n';
const failure = (pattern, status = 1) => ({
  status,
  stdout: '',
  stderr: expect.stringMatching(new RegExp(`^postern: .*${pattern}.*\n$`)),
});

describe('postern fetch', () => {
  const echoSite = () =>
    startSite(async (request, response) => {
      const { method, url, headers } = request;
      response.end(JSON.stringify({ method, url, headers, body: await text(request) }));
    });

  test.each([
    ['siege', SOLVING],
    ['open', ''],
  ])('in %s mode puts the body on stdout and all else on stderr', async (mode, stderr) => {
    const gate = await startGate({ mode, price: 2 });
    expect(await postern(['fetch', gate.host])).toEqual({ status: 0, stdout: GREETING, stderr });
  });

  test('sends its method, headers, login and body through a challenge, once', async () => {
    const gate = await startGate({ site: await echoSite() });
    const url = `http://me:p%40ss%@${gate.host}//a?b=c#fragment`;
    const { stdout } = await postern(['fetch', url, '-X', 'PUT', '-H', 'X-A: 1', '-d', 'é=1']);
    expect(JSON.parse(stdout)).toMatchObject({
      method: 'PUT',
      url: '//a?b=c',
      headers: { 'x-a': '1', authorization: `Basic ${btoa('me:p@ss%')}` },
      body: 'é=1',
    });
    expect(gate.site.seen).toHaveLength(1);
  });

  test('reads a body from a file or from standard input', async () => {
    const gate = await startGate({ site: await echoSite() });
    const file = join(scratchFolder(), 'body');
    const post = (data) => postern(['fetch', gate.origin, '-d', data], { input: 'piped' });
    expect(await post(`@${file}`)).toEqual(failure('ENOENT'));
    writeFileSync(file, 'filed');
    expect(JSON.parse((await post(`@${file}`)).stdout).body).toBe('filed');
    expect(JSON.parse((await post('@-')).stdout)).toMatchObject({ method: 'POST', body: 'piped' });
  });

  test('follows a redirect only with -L, shows headers with -i, and exits with 1 on a 404', async () => {
    const site = await startSite(({ url }, response) => {
      response.writeHead(url === '/' ? 302 : 404, { location: '/gone' }).end(`at ${url}`);
    });
    const { origin } = await startGate({ site });
    expect(await postern(['fetch', '-i', origin])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^HTTP\/1.1 302\n.*location: \/gone\n.*\nat \/$/s),
    });
    expect(await postern(['fetch', '-L', origin])).toEqual({
      ...failure('status 404'),
      stdout: 'at /gone',
    });
  });

  test('exits with 1 and says so when the response breaks off', async () => {
    const site = await startSite((_request, response) => response.write('half'));
    const run = startPostern(['fetch', site.url]);
    await run.says(/half/, 'stdout');
    site.server.closeAllConnections();
    expect(await run.result).toEqual({ ...failure('the response broke off'), stdout: 'half' });
  });

  test('ends quietly when its reader does', async () => {
    const site = await startSite((_request, response) => response.end(Buffer.alloc(4_000_000)));
    const run = startPostern(['fetch', site.url]);
    run.child.stdout.destroy();
    expect(await run.result).toMatchObject({ status: 0, stderr: '' });
  });
});

test('postern tokens prints as many good tokens as asked, one a line', async () => {
  const gate = await startGate({ price: 1 });
  const { status, stdout, stderr } = await postern(['tokens', gate.origin, '--count', 6]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: SOLVING });
  expect(stdout).toMatch(/^([\w-]{216}\n){6}$/);
  for (const token of stdout.trim().split('\n')) await spend(gate, token);
  expect(gate.site.seen).toHaveLength(6);
});

test.each(['siege', 'open'])(
  'postern pass prints a working Cookie line in %s mode',
  async (mode) => {
    const gate = await startGate({ mode, price: 1 });
    const { status, stdout, stderr } = await postern(['pass', gate.origin]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: SOLVING });
    const [, cookie] = /^Cookie: (postern=\S+)\n$/.exec(stdout);
    gate.core.policy.mode = 'siege';
    expect((await ask(gate, '/', { headers: { cookie } })).status).toBe(200);
  },
);

describe.each(['fetch', 'tokens', 'pass'])('postern %s exits with 1', (command) => {
  test('for an .onion without --socks, which never reaches DNS', async () => {
    const trap = `import dns from 'node:dns'; dns.lookup = () => process.exit(99);`;
    const node = ['--import', `data:text/javascript,${trap}`];
    const url = `http://${'a'.repeat(56)}.onion/`;
    expect(await postern([command, url], { node })).toEqual(failure('onion address.*--socks'));
  });

  test('when nothing listens', async () => {
    const { url } = await deadSite();
    expect(await postern([command, url])).toEqual(failure('cannot reach.*ECONNREFUSED'));
  });
});

test.each(['tokens', 'pass'])(
  'postern %s exits with 1 for a site with no gate',
  async (command) => {
    const { url } = await startSite((_request, response) => response.writeHead(404).end());
    expect(await postern([command, url])).toEqual(failure('has no Postern gate'));
  },
);
