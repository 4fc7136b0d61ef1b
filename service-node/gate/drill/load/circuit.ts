/** One client of the temporary gate. It dials only that gate's port, whatever a response says. */

import { Agent, type IncomingHttpHeaders, type OutgoingHttpHeaders, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { HEADERS, ROUTES } from '../../../../sdk-ts/wire/names.js';
import { MAX_RESPONSE_BYTES } from '../plan.js';

/** Where a temporary gate listens, and the `Host` to send it. */
export interface Entrance {
  port: number;
  host: string;
}

export interface Answer {
  /** 0 if no head came. */
  status: number;
  headers: IncomingHttpHeaders;
  /** The gate's code, if it answered in the site's place. */
  refusal: string | undefined;
  /** `abandoned` means that the circuit was closed first. */
  end: 'whole' | 'cut-off' | 'too-long' | 'abandoned' | 'unread';
  bytes: number;
  /** Empty unless it was asked for. */
  body: Buffer<ArrayBuffer>;
}

interface Sending {
  cookies?: Cookies | undefined;
  /** Sent as a POST. Only the gate's own route for passes is given one. */
  payment?: Uint8Array | undefined;
  /** `none` leaves the response unread and its connection open. */
  reading?: 'count' | 'keep' | 'none';
}

const NO_BYTES = Buffer.alloc(0);

/** They name the drill, so that an operator can find its requests in the site's log. */
export const AS = {
  browser: {
    'user-agent': 'Mozilla/5.0 (compatible; postern-drill)',
    accept: 'text/html,application/xhtml+xml,*/*;q=0.8',
    'accept-encoding': 'gzip',
    'sec-fetch-mode': 'navigate',
  },
  program: { 'user-agent': 'postern-drill', accept: '*/*', 'accept-encoding': 'gzip' },
};

export class Cookies {
  readonly #values = new Map<string, string>();
  readonly #only: string | undefined;

  /** With `only`, it keeps no cookie of another name. */
  constructor(only?: string) {
    this.#only = only;
  }

  get header(): OutgoingHttpHeaders {
    const pairs = Array.from(this.#values, ([name, value]) => `${name}=${value}`);
    return pairs.length > 0 ? { cookie: pairs.join('; ') } : {};
  }

  keep(lines: string[] = []): void {
    for (const line of lines) {
      const [, name, value] = /^\s*([!-:<>-~]+)=([ -:<-~]*)/.exec(line) ?? [];
      if (name === undefined || name !== (this.#only ?? name)) continue;
      if (value && !/;\s*max-age=(0|-\d+)\s*(;|$)/i.test(line)) this.#values.set(name, value);
      else this.#values.delete(name);
    }
  }
}

let circuitsMade = 0;

export class Circuit {
  readonly host: string;
  readonly #agent = new Agent({ keepAlive: true });
  readonly #closing = new AbortController();

  constructor({ port, host }: Entrance) {
    this.host = host;
    circuitsMade += 1;
    const id = [circuitsMade >>> 16, circuitsMade & 0xffff].map((half) => half.toString(16));
    const createConnection = (): Socket => {
      const socket = connect({ host: '127.0.0.1', port, noDelay: true });
      socket.write(`PROXY TCP6 fc00:dead:beef:4dad::${id.join(':')} ::1 1 80\r\n`);
      return socket;
    };
    Object.assign(this.#agent, { createConnection });
  }

  /** Aborts when the circuit is closed. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  /** Never rejects, and has no time limit but `close`. */
  ask(path: string, headers: OutgoingHttpHeaders, sending: Sending = {}): Promise<Answer> {
    const { cookies, payment, reading = 'count' } = sending;
    const seen = { status: 0, headers: {}, refusal: undefined as string | undefined, bytes: 0 };
    if (this.signal.aborted) return Promise.resolve({ ...seen, end: 'abandoned', body: NO_BYTES });
    return new Promise((resolve) => {
      const parts: Buffer[] = [];
      const finish = (end: Answer['end']): void =>
        resolve({ ...seen, end, body: parts.length > 0 ? Buffer.concat(parts) : NO_BYTES });
      const fail = (): void => finish(this.signal.aborted ? 'abandoned' : 'cut-off');
      const outgoing = request({
        agent: this.#agent,
        method: payment ? 'POST' : 'GET',
        path,
        headers: { host: this.host, ...headers, ...cookies?.header },
        maxHeaderSize: 256 * 1024,
      });
      outgoing.on('error', fail).on('response', (response) => {
        seen.status = response.statusCode ?? 0;
        seen.headers = response.headers;
        seen.refusal = response.headers[HEADERS.refusal]?.toString();
        cookies?.keep(response.headers['set-cookie']);
        response.on('error', fail).on('end', () => finish('whole'));
        if (reading === 'none' && seen.refusal === undefined) return finish('unread');
        response.on('data', (part: Buffer) => {
          seen.bytes += part.length;
          if (reading === 'keep') parts.push(part);
          if (seen.bytes <= MAX_RESPONSE_BYTES) return;
          finish('too-long');
          outgoing.destroy();
        });
      });
      outgoing.end(payment);
    });
  }

  /** Adds a token to the pass in `cookies`, or buys one, for the page at `path`. */
  pay(token: string, path: string, cookies: Cookies): Promise<Answer> {
    const route = `${ROUTES.pass}?for=${encodeURIComponent(path)}`;
    return this.ask(route, { [HEADERS.token]: token }, { cookies, payment: NO_BYTES });
  }

  close(): void {
    this.#closing.abort();
    this.#agent.destroy();
  }
}

/** Runs `use` on a new circuit, which is closed afterwards, or else after `ms`. */
export async function onCircuit<Result>(
  entrance: Entrance,
  ms: number,
  use: (circuit: Circuit) => Promise<Result>,
): Promise<Result> {
  const circuit = new Circuit(entrance);
  const timer = setTimeout(() => circuit.close(), ms);
  try {
    return await use(circuit);
  } finally {
    clearTimeout(timer);
    circuit.close();
  }
}
