/** DokuWiki on five php-fpm workers, behind nginx. */

import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { reservePort } from '../../../e2e/support/ports.js';
import { type Listener, startListener } from '../listener.js';
import { startNginx } from '../nginx.js';
import { CODE, phpOptions } from './contents.js';

/** As in Debian's nginx.conf. */
const CONNECTIONS = 768;

export async function serveWiki(folder: string): Promise<Listener> {
  const fpm = await startFpm(folder);
  try {
    const port = await reservePort();
    const http = site(port, fpm.port);
    const nginx = await startNginx(folder, port, { http, connections: CONNECTIONS });
    return { port, stop: () => nginx.stop().then(fpm.stop) };
  } catch (error) {
    await fpm.stop();
    throw error;
  }
}

async function startFpm(folder: string): Promise<Listener> {
  const [port, file] = [await reservePort(), join(folder, 'fpm.conf')];
  const pool = ['[wiki]', `listen = 127.0.0.1:${port}`, 'pm = static', 'pm.max_children = 5'];
  await writeFile(file, ['[global]', `error_log = ${join(folder, 'fpm.log')}`, ...pool].join('\n'));
  const version = execFileSync('php', ['-r', 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;']);
  const options = ['--nodaemonize', '--allow-to-run-as-root', '--fpm-config', file];
  return startListener([`php-fpm${version}`, ...options, ...phpOptions(folder)], port);
}

/** Responses are not spooled to disk, so a download that nobody reads keeps its worker. */
function site(port: number, fpmPort: number): string {
  return `
    include /etc/nginx/mime.types;
    server {
      listen 127.0.0.1:${port};
      root ${CODE};
      index doku.php;
      location ~ \\.php$ {
        include /etc/nginx/fastcgi.conf;
        fastcgi_max_temp_file_size 0;
        fastcgi_pass 127.0.0.1:${fpmPort};
      }
    }`;
}
