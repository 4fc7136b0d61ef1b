import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Listener, startListener } from './listener.js';

export interface NginxSettings {
  /** The body of the `http` block. */
  http: string;
  connections?: number | undefined;
  openFiles?: number | undefined;
}

/** One process, with all its files in `folder`. */
export async function startNginx(
  folder: string,
  port: number,
  { http, connections = 16_384, openFiles }: NginxSettings,
): Promise<Listener & { pid: number | undefined }> {
  const file = join(folder, 'nginx.conf');
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  await writeFile(
    file,
    `daemon off; master_process off; pid nginx.pid; error_log /dev/null;
    events { worker_connections ${connections}; }
    http {
      access_log off;
      ${scratch.map((name) => `${name}_temp_path ${name};`).join(' ')}
      ${http}
    }`,
  );
  return startListener(['nginx', '-p', folder, '-c', file, '-e', 'stderr'], port, openFiles);
}
