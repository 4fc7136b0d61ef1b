/** A real Redis on loopback for tests and benchmarks, which can be killed and started again. */

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

interface RedisServer {
  url: string;
  port: number;
  socketPath: string;
  /** With SIGKILL. */
  kill(): Promise<void>;
  restart(): Promise<void>;
  /** It keeps its connections open and answers nothing, until `thaw`. */
  freeze(): void;
  thaw(): void;
  /** Kills it and deletes its data. */
  close(): Promise<void>;
}

/** It has the durability that the docs require, unless `settings` say otherwise. */
export async function startRedis(settings: Record<string, string> = {}): Promise<RedisServer> {
  const dir = await mkdtemp(join(tmpdir(), 'postern-redis-'));
  const [port, unixsocket] = [await freePort(), join(dir, 'socket')];
  const durable = { appendonly: 'yes', appendfsync: 'always', save: '' };
  const all = { bind: '127.0.0.1', port, unixsocket, dir, ...durable, ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => [`--${name}`, String(value)]);

  let child: ChildProcess | undefined;
  const kill = async (): Promise<void> => {
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  };
  const restart = async (): Promise<void> => {
    await kill();
    child = spawn('redis-server', flags);
    await ready(child);
  };
  const close = (): Promise<void> => kill().then(() => rm(dir, { recursive: true, force: true }));
  await restart().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    socketPath: unixsocket,
    kill,
    restart,
    freeze: () => void child?.kill('SIGSTOP'),
    thaw: () => void child?.kill('SIGCONT'),
    close,
  };
}

function ready(child: ChildProcess): Promise<void> {
  let said = '';
  return new Promise((resolve, reject) => {
    child.once('error', reject).once('close', () => reject(new Error(`Redis ended: ${said}`)));
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on('data', (bytes: Buffer) => {
        said = (said + bytes).slice(-4096);
        if (/ready to accept connections/i.test(said)) resolve();
      });
    }
  });
}

/** For a program that cannot be told to choose a port itself. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
