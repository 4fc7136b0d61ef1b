/** Asks a running gate's admin listener. */

import { once } from 'node:events';
import { request } from 'node:http';
import * as v from 'valibot';
import { messageOf } from '../../sdk-ts/errors.js';
import { formatEndpoint } from '../gate/bind.js';
import { type Address, readSecret } from './files.js';
import { loopbackAddress } from './loopback.js';
import type { Route } from './routes.js';

export interface Question<Answer> {
  method: Route['method'];
  path: string;
  body?: string;
  schema: v.GenericSchema<unknown, Answer>;
  seconds?: number;
}

const MAX_ANSWER_LENGTH = 65_536;

export async function askAdmin<Answer>(
  address: Address,
  secretFile: string,
  question: Question<Answer>,
): Promise<Answer> {
  const where = formatEndpoint({ host: loopbackAddress(address.host), port: address.port });
  const { status, text } = await exchange(where, await readSecret(secretFile), question);
  if (status === 401) throw new Error(`${where} does not accept the secret in ${secretFile}`);
  if (status === 409) throw new Error(text.trim().replace(/\p{C}/gu, ' '));
  const answer = v.safeParse(v.pipe(v.string(), v.parseJson(), question.schema), text);
  if (status === 200 && answer.success) return answer.output;
  throw new Error(`${where} did not answer as a gate's admin listener does (status ${status})`);
}

async function exchange(
  where: string,
  secret: string,
  { method, path, body, seconds = 10 }: Question<unknown>,
): Promise<{ status: number; text: string }> {
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    const headers = { authorization: `Bearer ${secret}` };
    // Not the global agent, which could hand the secret to a proxy from the environment.
    const outgoing = request(`http://${where}${path}`, { method, headers, signal, agent: false });
    const [response] = await once(outgoing.on('error', () => {}).end(body), 'response');
    let text = '';
    for await (const piece of response.setEncoding('utf8')) {
      text += piece;
      if (text.length > MAX_ANSWER_LENGTH) throw new Error('the answer is too long');
    }
    return { status: response.statusCode, text };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ECONNREFUSED') {
      throw new Error(`no gate is running with an admin listener at ${where}`, { cause });
    }
    const reason = signal.aborted ? `no answer in ${seconds} seconds` : messageOf(cause);
    throw new Error(`cannot ask ${where}: ${reason}`, { cause });
  }
}
