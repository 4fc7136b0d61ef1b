/** What a request costs an engaged gate, beside servers that do nothing else. */

import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runPostern, startPostern } from '../../e2e/support/command.js';
import { reservePort } from '../../e2e/support/ports.js';
import { ROUTES } from '../../sdk-ts/wire/names.js';
import { type Result, race } from '../measure.js';
import { openMint } from '../siege/mint.js';
import { startNginx } from '../siege/nginx.js';
import { rawRequest } from '../siege/requests.js';
import { ask } from '../siege/visitors.js';
import { cpuPerRequest, type Server } from './load.js';

const TARGETS = { pass: 0.8, refusal: 0.7 };
const PASSES = 32;
/** What Tor Browser sends for a page. */
const NAVIGATION = [
  'User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:153.0) Gecko/20100101 Firefox/153.0',
  'Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8',
  'Accept-Language: en-US,en;q=0.5',
  'Accept-Encoding: gzip, deflate, br, zstd',
  'Connection: keep-alive',
  'Sec-Fetch-Dest: document',
  'Sec-Fetch-Mode: navigate',
  'Sec-Fetch-Site: none',
];

export async function* throughput(): AsyncGenerator<Result> {
  const children: ChildProcess[] = [];
  async function startBare(...args: string[]): Promise<Server> {
    const child = fork(new URL('./bare.js', import.meta.url), args);
    children.push(child);
    const [port] = await once(child, 'message');
    return { port, pid: child.pid };
  }
  const data = await mkdtemp(join(tmpdir(), 'postern-bench-'));
  const tokens = (await openMint(data)).tokens(PASSES);
  const site = await startBare();
  const proxy = await startBare(String(site.port));
  const ends = ['--upstream', `127.0.0.1:${site.port}`, '--listen', '0', '--data', data];
  const running = await startPostern(
    ['gate', ...ends, '--mode', 'siege', '--pass-requests', '100000'],
    /listening on \S*:(\d+)/,
  );
  const gate = { port: Number(running.match[1]), pid: running.pid };
  const nginxPort = await reservePort();
  const nginx = await startNginx(data, nginxPort, { http: nginxProxy(nginxPort, site.port) });
  try {
    const withPass: string[] = [];
    for (const token of tokens) {
      const { pass } = await ask(
        gate.port,
        ROUTES.pass,
        { 'postern-token': token },
        { method: 'POST' },
      );
      withPass.push(rawRequest('GET /page', [...NAVIGATION, `Cookie: ${pass}`]));
    }
    yield await race(
      'A request with a pass, against a bare Node proxy',
      () => cpuPerRequest(gate, withPass, 200),
      () => cpuPerRequest(proxy, withPass, 200),
      TARGETS.pass,
    );
    const without = [rawRequest('GET /page', NAVIGATION)];
    yield await race(
      "A refusal with the challenge page, against a bare Node server's fixed reply",
      () => cpuPerRequest(gate, without, 401),
      () => cpuPerRequest(site, without, 200),
      TARGETS.refusal,
    );
    yield await race(
      'A request with a pass, against nginx',
      () => cpuPerRequest(gate, withPass, 200),
      () => cpuPerRequest(nginx, withPass, 200),
    );
    await runPostern('mode', 'auto', '--data', data);
    yield await race(
      'A request at a calm gate, against nginx',
      () => cpuPerRequest(gate, without, 200),
      () => cpuPerRequest(nginx, without, 200),
    );
  } finally {
    await nginx.stop();
    await running.stop();
    for (const child of children) child.kill();
    await rm(data, { recursive: true });
  }
}

/** It keeps its connections open at both ends, as the gate does. */
function nginxProxy(port: number, sitePort: number): string {
  return `keepalive_requests 1000000;
    upstream site { server 127.0.0.1:${sitePort}; keepalive 64; keepalive_requests 1000000; }
    server {
      listen 127.0.0.1:${port};
      location / { proxy_pass http://site; proxy_http_version 1.1; proxy_set_header Connection ""; }
    }`;
}
