/** One request to a gate's admin socket or listener, and the reading of its answer. */

import { once } from 'node:events';
import { request } from 'node:http';
import * as v from 'valibot';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Address } from './files.js';
import type { Route } from './routes.js';

export interface Request {
  method: Route['method'];
  path: string;
  body?: string;
  seconds?: number;
}

export interface Question<Answer> extends Request {
  schema: v.GenericSchema<unknown, Answer>;
}

export interface Target {
  /** For messages. */
  name: string;
  at: Address | { socketPath: string };
}

interface Response {
  status: number;
  text: string;
}

const MAX_ANSWER_LENGTH = 1024 * 1024;

export async function exchange(
  { name, at }: Target,
  { method, path, body, seconds = 10 }: Request,
  headers: Record<string, string> = {},
): Promise<Response> {
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    // Not the global agent, which could use a proxy from the environment.
    const outgoing = request({ ...at, method, path, headers, signal, agent: false });
    const [response] = await once(outgoing.on('error', () => {}).end(body), 'response');
    let text = '';
    for await (const piece of response.setEncoding('utf8')) {
      text += piece;
      if (text.length > MAX_ANSWER_LENGTH) throw new Error('the answer is too long');
    }
    return { status: response.statusCode, text };
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === 'ECONNREFUSED') throw new Error(`no gate is running at ${name}`, { cause });
    const failure = code === 'EACCES' ? "run this as the gate's user" : messageOf(cause);
    const reason = signal.aborted ? `no answer in ${seconds} seconds` : failure;
    throw new Error(`cannot ask ${name}: ${reason}`, { cause });
  }
}

export function answerIn<Answer>(
  target: Target,
  { schema }: Question<Answer>,
  response: Response,
): Answer {
  const answer = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), response.text);
  if (response.status === 200 && answer.success) return answer.output;
  if (response.status === 409) throw new Error(response.text.trim().replace(/\p{C}/gu, ' '));
  throw unexpected(target, response);
}

export function unexpected({ name }: Target, { status }: Response): Error {
  return new Error(`${name} did not answer as a gate's admin listener does (status ${status})`);
}
