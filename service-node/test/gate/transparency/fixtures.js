/** One site, reached in three ways: directly, through nginx as a plain proxy, and through a calm gate. */

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { freePort } from '#support/redis.js';
import { scratchFolder } from '../../support/folder.js';
import { addressOf, startGate } from '../../support/gate.js';
import { until } from '../../support/http.js';

export async function threeWaysTo(site) {
  // Its default buffer would refuse a head above 4 KB, which browsers read.
  const nginx = await startNginxWith(`location / {
    proxy_pass ${site.url.origin};
    proxy_http_version 1.1;
    proxy_set_header Host $host;
    proxy_buffer_size 256k;
    proxy_buffers 4 256k;
  }`);
  return { direct: site, nginx, gate: await startGate({ site, mode: 'auto' }) };
}

/** `lines` go in its one server block. Its root is an empty folder. */
export async function startNginxWith(lines) {
  const [folder, root, port] = [scratchFolder(), scratchFolder(), await freePort()];
  chmodSync(folder, 0o755);
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  const server = `server { listen 127.0.0.1:${port}; server_name localhost; root ${root}; ${lines} }`;
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid pid; events {}
    http { access_log off; client_max_body_size 0; ${paths.join(' ')} ${server} }`,
  );
  const child = spawn('nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'errors'], {
    stdio: 'ignore',
  });
  onTestFinished(() => child.kill('SIGKILL') && once(child, 'exit'));
  await until(() => {
    if (child.exitCode !== null) throw new Error('nginx ended');
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect')
      .then(
        () => true,
        () => false,
      )
      .finally(() => socket.destroy());
  });
  return { ...addressOf(`127.0.0.1:${port}`), url: new URL(`http://127.0.0.1:${port}`) };
}

/** Runs a client with no settings and no proxy of the user's. */
export function runClient(program, args) {
  const options = { env: { PATH: process.env.PATH, HOME: scratchFolder() }, maxBuffer: 2 ** 24 };
  return new Promise((resolve) => {
    execFile(program, args, options, (error, text) => resolve({ isOk: error === null, text }));
  });
}

/** What curl makes of it: the status and the body, or `broken`. */
export async function curl({ port }, path, ...flags) {
  const url = `http://127.0.0.1:${port}${path}`;
  const { isOk, text } = await runClient('curl', ['-s', '-w', '%{http_code}', ...flags, url]);
  return isOk ? `${text.slice(-3)} ${text.slice(0, -3)}` : 'broken';
}
