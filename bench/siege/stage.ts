/** The processes of one scenario: a site, what stands in front of it, and floods. */

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAIN, type RunningCommand, startPostern } from '../../e2e/support/command.js';
import { reservePort } from '../../e2e/support/ports.js';
import type { Flood } from './flood.js';
import { forkSite, type Listener, startListener, stopProcess } from './listener.js';
import { type Mint, openMint } from './mint.js';
import { type NginxSettings, startNginx } from './nginx.js';
import type { SiteKind } from './site.js';

export const FRONTS = ['Postern', 'no gate', 'nginx'] as const;
export type Front = (typeof FRONTS)[number];

interface Opening {
  /** For the gate. */
  flags?: string[];
  /** For the gate or nginx. */
  openFiles?: number | undefined;
  nginx?: NginxSettings['http'];
}

export class Stage {
  readonly front: Front;
  readonly folder: string;
  readonly mint: Mint;
  readonly sitePort: number;
  /** Where visitors come. */
  readonly port: number;
  /** Not set for a gate with a limit on open files. */
  gate: RunningCommand | undefined;
  readonly #running: Pick<Listener, 'stop'>[];

  /** Nothing stands in front of the site until `open` is called. */
  static async with<Value>(
    front: Front,
    kind: SiteKind | (() => Promise<Listener>),
    play: (stage: Stage) => Promise<Value>,
  ): Promise<Value> {
    const folder = await mkdtemp(join(tmpdir(), 'postern-siege-'));
    const mint = await openMint(folder);
    const site = await (typeof kind === 'string'
      ? forkSite(new URL('./site.js', import.meta.url), kind)
      : kind());
    const port = front === 'no gate' ? site.port : await reservePort();
    const stage = new Stage({ front, folder, mint, port }, site);
    try {
      return await play(stage);
    } finally {
      await stage.#clear();
    }
  }

  private constructor(given: Pick<Stage, 'front' | 'folder' | 'mint' | 'port'>, site: Listener) {
    this.front = given.front;
    this.folder = given.folder;
    this.mint = given.mint;
    this.sitePort = site.port;
    this.port = given.port;
    this.#running = [site];
  }

  async open({ flags = [], openFiles, nginx }: Opening = {}): Promise<void> {
    const { front, folder, port } = this;
    if (front === 'nginx') {
      const http = nginx ?? oneLimitForAll(port, this.sitePort);
      const settings = { http, openFiles, connections: openFiles };
      this.#running.push(await startNginx(folder, port, settings));
    } else if (front === 'Postern' && openFiles !== undefined) {
      const command = [process.execPath, MAIN, ...this.#gateArguments(port), ...flags];
      this.#running.push(await startListener(command, port, openFiles));
    } else if (front === 'Postern') {
      this.gate = await this.startGate(port, ...flags);
    }
  }

  startGate(port: number, ...flags: string[]): Promise<RunningCommand> {
    return startPostern([...this.#gateArguments(port), ...flags], /listening/);
  }

  /** Resolves, when it is over, to the requests or connections that it made each second. */
  async flood(flood: Flood, seconds: number): Promise<number> {
    const child = fork(new URL('./flood.js', import.meta.url));
    this.#running.push({ stop: () => stopProcess(child) });
    child.send({ ...flood, seconds, port: this.port });
    const [sent] = await once(child, 'message');
    return Math.round(sent / seconds);
  }

  /** Resident, in MB. Rejects if the gate has died. Linux only. */
  async gateMemory(): Promise<number> {
    const status = await readFile(`/proc/${this.gate?.pid}/status`, 'utf8');
    return (Number(/VmRSS:\s*(\d+) kB/.exec(status)?.[1]) * 1024) / 1e6;
  }

  #gateArguments(port: number): string[] {
    const ends = ['--upstream', `127.0.0.1:${this.sitePort}`, '--listen', String(port)];
    return ['gate', ...ends, '--data', this.folder];
  }

  async #clear(): Promise<void> {
    await Promise.all(this.#running.map((it) => it.stop()));
    await this.gate?.stop();
    await rm(this.folder, { recursive: true });
  }
}

/** Without PROXY lines every visitor has one address, so this is the best that `limit_req` can do. */
function oneLimitForAll(port: number, sitePort: number): string {
  return `
    proxy_max_temp_file_size 0;
    limit_req_zone $binary_remote_addr zone=all:1m rate=100r/s;
    server {
      listen 127.0.0.1:${port} backlog=4096;
      location / { limit_req zone=all burst=50 nodelay; proxy_pass http://127.0.0.1:${sitePort}; }
    }`;
}
