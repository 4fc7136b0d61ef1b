/** Honest traffic, which comes at random moments whatever became of earlier requests. */

import { Agent, type OutgoingHttpHeaders, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROUTES } from '../../sdk-ts/wire/names.js';
import { quantile } from '../measure.js';
import { needIn, pathFor, SITE_NAME } from './requests.js';

export interface Answer {
  /** 0 for none. */
  status: number;
  pass: string | undefined;
  /** The tokens that the gate asks for, if it says. */
  need?: number | undefined;
}

export interface Sample extends Answer {
  /** By `performance.now()`. */
  at: number;
  /** With the challenge and its answer, if there was one. */
  milliseconds: number;
}

/** A request that takes longer counts as not served. */
const TIMEOUT_MS = 10_000;
const VISITORS = 20;
const AS_SDK = { 'postern-token': 'none' };

export function ask(
  port: number,
  path: string,
  headers: OutgoingHttpHeaders,
  { agent = false, method = 'GET' }: { agent?: Agent | false; method?: string } = {},
): Promise<Answer> {
  return new Promise((resolve) => {
    const fail = (): void => resolve({ status: 0, pass: undefined });
    const options = { host: '127.0.0.1', port, path, method, agent, timeout: TIMEOUT_MS };
    const outgoing = request({ ...options, headers: { host: SITE_NAME, ...headers } }, (answer) => {
      const pass = answer.headers['set-cookie']?.[0]?.split(';')[0];
      answer.resume().on('error', fail);
      answer.on('end', () =>
        resolve({ status: answer.statusCode ?? 0, pass, need: needIn(answer.headers) }),
      );
    });
    outgoing.on('error', fail).on('timeout', () => outgoing.destroy());
    outgoing.end();
  });
}

export type Visit = (number: number) => Promise<Answer>;

/** They keep their connections and passes, and spend tokens only when challenged. */
export function holders(port: number, tokens: string[], passes: string[] = []): Visit {
  const visitors = Array.from({ length: VISITORS }, (_, number) => ({
    agent: new Agent({ keepAlive: true, timeout: 4000 }),
    cookie: passes[number] ?? '',
  }));
  return async (number) => {
    const visitor = visitors[Math.floor(Math.random() * VISITORS)];
    if (visitor === undefined) throw new Error('there are no visitors');
    const { agent, cookie } = visitor;
    let answer = await ask(port, pathFor(number), { ...AS_SDK, cookie }, { agent });
    if (answer.status === 401 && (answer.need ?? 1) > 1) {
      const filled = await buyPass(port, tokens, agent);
      answer = await ask(port, pathFor(number), { ...AS_SDK, cookie: filled }, { agent });
      answer.pass ??= filled;
    } else if (answer.status === 401) {
      answer = await ask(
        port,
        pathFor(number),
        { 'postern-token': tokens.pop() ?? 'none' },
        { agent },
      );
    }
    visitor.cookie = answer.pass ?? visitor.cookie;
    return answer;
  };
}

/** Pays into a new pass until it lacks nothing, and resolves to its cookie. */
async function buyPass(port: number, tokens: string[], agent: Agent): Promise<string> {
  let cookie = '';
  for (;;) {
    const headers = { 'postern-token': tokens.pop() ?? 'none', cookie };
    const { status, pass, need } = await ask(port, ROUTES.pass, headers, { agent, method: 'POST' });
    cookie = pass ?? cookie;
    if (status !== 204 || !need) return cookie;
  }
}

/** Each comes on a new connection, with a token and no pass. */
export function tokenSpenders(port: number, tokens: string[]): Visit {
  return (number) => ask(port, pathFor(number), { 'postern-token': tokens.pop() ?? 'none' });
}

/** Holds nothing, so a 401 shows that the gate is engaged. */
export function onlooker(port: number): Visit {
  return () => ask(port, '/file/0', AS_SDK);
}

export async function visitAtRate(
  perSecond: number,
  seconds: number,
  visit: Visit,
): Promise<Sample[]> {
  const samples: Promise<Sample>[] = [];
  const gap = (): number => (-1000 * Math.log(1 - Math.random())) / perSecond;
  const end = performance.now() + seconds * 1000;
  for (let due = performance.now() + gap(); due < end; due += gap()) {
    await sleep(Math.max(0, due - performance.now()));
    const at = performance.now();
    const timed = (answer: Answer): Sample => ({
      ...answer,
      at,
      milliseconds: performance.now() - at,
    });
    samples.push(visit(samples.length).then(timed));
  }
  return Promise.all(samples);
}

export function isServed({ status, milliseconds }: Sample): boolean {
  return status === 200 && milliseconds < TIMEOUT_MS;
}

export function servedShare(samples: Sample[]): number {
  return samples.filter(isServed).length / samples.length;
}

/** Among those that were served. */
export function latency(samples: Sample[], share: number): number {
  const times = samples.filter(isServed).map(({ milliseconds }) => milliseconds);
  return quantile(times, share);
}

export function describe(samples: Sample[]): string {
  const share = servedShare(samples);
  const p99 = share > 0 ? `, p99 ${latency(samples, 0.99).toFixed(0)} ms` : '';
  return `${(100 * share).toFixed(2)}% of ${samples.length}${p99}`;
}
