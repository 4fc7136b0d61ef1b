/** The processes of one scenario: a site, what stands in front of it, and floods. */

import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type RunningCommand, startPostern } from '../../e2e/support/command.js';
import { freePort } from '../../e2e/support/redis.js';
import type { Flood } from './flood.js';
import { type Mint, openMint } from './mint.js';
import type { SiteKind } from './site.js';

export const FRONTS = ['Postern', 'no gate', 'nginx'] as const;
export type Front = (typeof FRONTS)[number];

export class Stage {
  readonly folder: string;
  readonly mint: Mint;
  readonly sitePort: number;
  /** Where visitors come. */
  readonly port: number;
  gate: RunningCommand | undefined;
  readonly #front: Front;
  readonly #children: ChildProcess[];

  /** Nothing stands in front of the site until `open` is called. */
  static async with<Value>(
    front: Front,
    kind: SiteKind,
    play: (stage: Stage) => Promise<Value>,
  ): Promise<Value> {
    const folder = await mkdtemp(join(tmpdir(), 'postern-siege-'));
    const mint = await openMint(folder);
    const site = fork(new URL('./site.js', import.meta.url), [kind]);
    const [sitePort] = await once(site, 'message');
    const port = front === 'no gate' ? sitePort : await freePort();
    const stage = new Stage(front, { folder, mint, sitePort, port }, site);
    try {
      return await play(stage);
    } finally {
      await stage.#clear();
    }
  }

  private constructor(
    front: Front,
    given: Pick<Stage, 'folder' | 'mint' | 'sitePort' | 'port'>,
    site: ChildProcess,
  ) {
    this.folder = given.folder;
    this.mint = given.mint;
    this.sitePort = given.sitePort;
    this.port = given.port;
    this.#front = front;
    this.#children = [site];
  }

  async open(): Promise<void> {
    if (this.#front === 'Postern') this.gate = await this.startGate(this.port);
    if (this.#front !== 'nginx') return;
    const file = join(this.folder, 'nginx.conf');
    await writeFile(file, nginxConf(this.port, this.sitePort));
    this.#children.push(spawn('nginx', ['-p', this.folder, '-c', file, '-e', '/dev/null']));
    await sleep(300);
  }

  startGate(port: number, ...flags: string[]): Promise<RunningCommand> {
    const ends = ['--upstream', `127.0.0.1:${this.sitePort}`, '--listen', String(port)];
    return startPostern(['gate', ...ends, '--data', this.folder, ...flags], /listening/);
  }

  /** Resolves, when it is over, to the requests or connections that it made each second. */
  async flood(flood: Flood, seconds: number): Promise<number> {
    const child = fork(new URL('./flood.js', import.meta.url));
    this.#children.push(child);
    child.send({ ...flood, seconds, port: this.port });
    const [sent] = await once(child, 'message');
    return Math.round(sent / seconds);
  }

  /** Resident, in MB. Rejects if the gate has died. Linux only. */
  async gateMemory(): Promise<number> {
    const status = await readFile(`/proc/${this.gate?.pid}/status`, 'utf8');
    return (Number(/VmRSS:\s*(\d+) kB/.exec(status)?.[1]) * 1024) / 1e6;
  }

  async #clear(): Promise<void> {
    const running = this.#children.filter((child) => child.exitCode === null);
    await Promise.all(running.map((child) => child.kill() && once(child, 'exit')));
    await this.gate?.stop();
    await rm(this.folder, { recursive: true });
  }
}

/** Behind tor every visitor has one address, so this is the best that `limit_req` can do. */
function nginxConf(port: number, sitePort: number): string {
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  return `
    daemon off; master_process off; pid nginx.pid; error_log /dev/null;
    events { worker_connections 16384; }
    http {
      access_log off;
      ${scratch.map((name) => `${name}_temp_path ${name};`).join(' ')}
      proxy_max_temp_file_size 0;
      limit_req_zone $binary_remote_addr zone=all:1m rate=100r/s;
      server {
        listen 127.0.0.1:${port} backlog=4096;
        location / { limit_req zone=all burst=50 nodelay; proxy_pass http://127.0.0.1:${sitePort}; }
      }
    }`;
}
