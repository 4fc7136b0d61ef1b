/** One client, honest or not: its connections, which share a circuit, and its cookies. */

import { Agent, type IncomingHttpHeaders, type OutgoingHttpHeaders, request } from 'node:http';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { HEADERS, ROUTES } from '../../sdk-ts/wire/names.js';
import type { Dial, Road } from './roads.js';

export interface Reply {
  /** 0 unless the whole response came. */
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** Why it is no success. */
  trouble?: string | undefined;
}

interface Sending {
  method?: string;
  body?: AsyncIterable<Buffer>;
}

const BROWSER = { 'user-agent': 'Mozilla/5.0', 'accept-encoding': 'gzip' };
const OWN = { ...BROWSER, 'sec-fetch-site': 'same-origin', accept: '*/*' };

/** The headers by which a gate tells one kind of client from another. */
export const AS = {
  navigation: { ...BROWSER, 'sec-fetch-mode': 'navigate', accept: 'text/html' },
  file: { ...OWN, 'sec-fetch-mode': 'no-cors' },
  script: { ...OWN, 'sec-fetch-mode': 'cors' },
  git: { 'user-agent': 'git/2.47.0', accept: '*/*' },
} as const;

/** Under Node's five seconds, so that no request goes out on a connection that is being closed. */
const IDLE_MS = 4000;

export function noReply(trouble: string): Reply {
  return { status: 0, headers: {}, body: Buffer.alloc(0), trouble };
}

export class Circuit {
  readonly host: string;
  readonly cookies = new Map<string, string>();
  readonly agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  isClosed = false;
  readonly #dial: Dial;
  readonly #sockets = new Set<Socket>();
  readonly #pending = new Set<(reply: Reply) => void>();

  constructor(road: Road) {
    this.host = road.host;
    this.#dial = road.newCircuit();
    const createConnection = (_: unknown, done: (error: unknown, it?: Socket) => void): void => {
      this.connect().then((socket) => done(null, socket), done);
    };
    Object.assign(this.agent, { createConnection });
  }

  async connect(): Promise<Socket> {
    const socket = (await this.#dial()).on('error', () => {});
    if (this.isClosed) {
      socket.destroy();
      throw new Error('the circuit is closed');
    }
    this.#sockets.add(socket);
    return socket.once('close', () => this.#sockets.delete(socket));
  }

  /** Never rejects, and waits until the circuit is closed. */
  ask(path: string, headers: OutgoingHttpHeaders, { method, body }: Sending = {}): Promise<Reply> {
    if (this.isClosed) return Promise.resolve(noReply('too late'));
    const cookie = [...this.cookies].map(([name, value]) => `${name}=${value}`).join('; ');
    const all = { host: this.host, ...(cookie && { cookie }), ...headers };
    return new Promise((resolve) => {
      const finish = (reply: Reply): void => {
        this.#pending.delete(finish);
        resolve(reply);
      };
      this.#pending.add(finish);
      const outgoing = request({
        host: '127.0.0.1',
        agent: this.agent,
        path,
        method,
        headers: all,
      });
      outgoing.on('error', () => finish(noReply('dropped')));
      outgoing.on('response', (response) => {
        const { statusCode: status = 0, headers } = response;
        this.#keep(headers['set-cookie']);
        const trouble = status < 300 ? undefined : `${headers[HEADERS.refusal] ?? status}`;
        const parts: Buffer[] = [];
        response.on('data', (part) => parts.push(part));
        response.on('error', () => finish(noReply('cut off')));
        response.on('end', () => finish({ status, headers, body: Buffer.concat(parts), trouble }));
      });
      if (body) Readable.from(body).pipe(outgoing);
      else outgoing.end();
    });
  }

  /** Adds a token to this client's pass, or buys its first. */
  pay(token: string): Promise<Reply> {
    return this.ask(ROUTES.pass, { ...AS.script, [HEADERS.token]: token }, { method: 'POST' });
  }

  close(): void {
    this.isClosed = true;
    for (const finish of this.#pending) finish(noReply('too late'));
    for (const socket of this.#sockets) socket.destroy();
  }

  #keep(lines: string[] = []): void {
    for (const line of lines) {
      const [, name = '', value] = /^([^=]*)=([^;]*)/.exec(line) ?? [];
      if (value && !/;\s*max-age=0\b/i.test(line)) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
  }
}
