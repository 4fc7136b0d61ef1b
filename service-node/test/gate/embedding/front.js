/** A gate that answers checks, and a real front server that runs on an example file. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { listen } from '#service/common/http/listener.js';
import { openCheck } from '#service/gate/embedding/check.js';
import { freePort } from '#support/redis.js';
import { scratchFolder } from '../../support/folder.js';
import { addressOf } from '../../support/gate.js';
import { ask, until } from '../../support/http.js';
import { startSite } from '../../support/site.js';

export const HEADERS_MORE = '/usr/lib/nginx/modules/ngx_http_headers_more_filter_module.so';

export async function startCheck(options) {
  const log = [];
  const settings = { mode: 'siege', price: 0, data: scratchFolder(), ...options };
  const core = await openCheck(settings, (line) => log.push(line));
  const sockets = new Set();
  const handle = (request, response) => {
    sockets.add(request.socket);
    core.handle(request, response);
  };
  const listener = await listen(handle, { host: '127.0.0.1', port: 0, log() {} });
  let stopped;
  const stop = () => {
    stopped ??= listener.close().then(() => core.close());
    return stopped;
  };
  onTestFinished(stop);
  return { ...addressOf(listener.address), core, log, sockets, stop };
}

const exampleOf = (name) =>
  readFileSync(new URL(`../../../../examples/${name}`, import.meta.url), 'utf8');

export function startNginx(options, handle) {
  return startFront('nginx.conf', options, handle, (folder, example) => {
    const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
      (name) => `${name}_temp_path ${name};`,
    );
    const module = options?.withModule ? `load_module ${HEADERS_MORE};` : '';
    mkdirSync(join(folder, 'snippets'));
    if (module)
      writeFileSync(join(folder, 'snippets/postern-date.conf'), exampleOf('nginx-date.conf'));
    writeFileSync(
      join(folder, 'nginx.conf'),
      `${module} daemon off; master_process off; pid pid; events {} http { ${paths.join(' ')} ${example} }`,
    );
    return ['nginx', '-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  });
}

export function startCaddy(options, handle) {
  return startFront('Caddyfile', options, handle, (folder, example) => {
    writeFileSync(join(folder, 'Caddyfile'), `{\n admin off\n auto_https off\n}\n${example}`);
    return ['caddy', 'run', '--config', join(folder, 'Caddyfile')];
  });
}

/** `prepare` writes the server's files, and gives its command. */
async function startFront(name, options, handle, prepare) {
  const [gate, site, port] = [await startCheck(options), await startSite(handle), await freePort()];
  const ports = { 8080: port, 8081: gate.port, 3000: site.port };
  const example = exampleOf(name).replace(/:(8080|8081|3000)\b/g, (_, it) => `:${ports[it]}`);
  const folder = scratchFolder();
  chmodSync(folder, 0o755);
  const [program, ...flags] = prepare(folder, example);
  const env = { PATH: process.env.PATH, HOME: folder };
  const child = spawn(program, flags, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let said = '';
  child.stderr.on('data', (text) => {
    said += text;
  });
  onTestFinished(() => child.kill('SIGKILL') && once(child, 'exit'));

  const front = { ...addressOf(`127.0.0.1:${port}`), gate, site };
  await until(() => {
    if (child.exitCode !== null) throw new Error(`${program} ended: ${said}`);
    return ask(front, '/.well-known/postern/work').catch(() => false);
  });
  return front;
}
