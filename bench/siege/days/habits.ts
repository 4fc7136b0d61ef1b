/** What ordinary visitors do that takes long. None of them can answer a challenge. */

import { setTimeout as sleep } from 'node:timers/promises';
import { io } from 'socket.io-client';
import { AS, type Circuit, type Reply } from '../circuit.js';
import { THE_END, TRANSFER_SECONDS } from './pace.js';

export type Outcome = 'served' | 'challenged' | 'refused' | 'cut off';
export type Habit = (circuit: Circuit) => Promise<Outcome>;

function failureFor(status: number): Outcome {
  if (status === 401) return 'challenged';
  return status >= 300 ? 'refused' : 'cut off';
}

function outcomeOf({ status, body }: Reply): Outcome {
  return status === 200 && body.includes(THE_END, -THE_END.length) ? 'served' : failureFor(status);
}

export function opening(path: string): Habit {
  return async (circuit) => outcomeOf(await circuit.ask(path, AS.navigation));
}

export const polling: Habit = async (circuit) => {
  const first = outcomeOf(await circuit.ask('/poll', AS.script));
  return first === 'served' ? outcomeOf(await circuit.ask('/poll', AS.script)) : first;
};

export const listening: Habit = async (circuit) =>
  outcomeOf(await circuit.ask('/events', { ...AS.script, accept: 'text/event-stream' }));

/** A kilobyte a second, with one stall of five seconds, as streams over Tor have. */
export const uploading: Habit = async (circuit) => {
  const [piece, stall] = [Buffer.alloc(1000), 5];
  const pieces = TRANSFER_SECONDS - stall + 1;
  const stallsAt = Math.floor(Math.random() * (pieces - 1));
  async function* body(): AsyncGenerator<Buffer> {
    for (let number = 0; number < pieces; number++) {
      yield piece;
      await sleep(number === stallsAt ? 1000 * stall : 1000);
    }
  }
  const headers = { ...AS.script, 'content-length': pieces * piece.length };
  return outcomeOf(await circuit.ask('/upload', headers, { method: 'POST', body: body() }));
};

/** Real Socket.IO on polling: it connects, idles, and then must still be heard. */
export const chatting: Habit = (circuit) => {
  const socket = io('http://127.0.0.1', {
    transports: ['polling'],
    forceNew: true,
    reconnection: false,
    // Its types are the browser's, but in Node it takes an agent.
    agent: circuit.agent as unknown as string,
    extraHeaders: { ...AS.script, 'accept-encoding': 'identity', Host: circuit.host },
  });
  return new Promise<Outcome>((resolve) => {
    // A transport error holds the status in its description.
    const fail = (error: unknown): void => resolve(failureFor(Number(Object(error).description)));
    socket.on('connect_error', fail).on('disconnect', (_, error) => fail(error));
    socket.on('connect', async () => {
      await sleep(1000 * TRANSFER_SECONDS);
      socket.emit('say', () => resolve('served'));
    });
  }).finally(() => socket.close());
};
