/**
 * Node accepts one connection in each turn of its event loop. If a flood's thousands of connections
 * were all answered in every turn, nobody new would get in. So a connection that keeps asking for
 * what the server answers by itself waits in line, and the line stands still while newcomers arrive.
 */

import type { Socket } from 'node:net';

const PER_TURN = 8;
/** A flood of new connections holds the line up for no longer than this. */
const YIELD_MS = 3000;

/** These are the process's, as the event loop is. */
const answers = new WeakMap<Socket, number>();
const line: { answer(): void; since: number }[] = [];
let hasAccepted = false;

/** More connections may be waiting behind this one. */
export function noteAccepted(): void {
  hasAccepted = true;
}

/** A request of this connection has been worth serving, so it begins afresh. */
export function noteServed(socket: Socket): void {
  answers.delete(socket);
}

/** Calls `answer` at once, unless the connection has had `prompt` such answers in a row. */
export function answerInTurn(socket: Socket, prompt: number, answer: () => void): void {
  const count = answers.get(socket) ?? 0;
  answers.set(socket, count + 1);
  if (count < prompt) answer();
  else if (line.push({ answer, since: performance.now() }) === 1) setImmediate(takeTurn);
}

function takeTurn(): void {
  const isHeld = hasAccepted && performance.now() - (line[0]?.since ?? 0) < YIELD_MS;
  hasAccepted = false;
  const due = line.splice(0, isHeld ? 0 : PER_TURN);
  if (line.length > 0) setImmediate(takeTurn);
  for (const { answer } of due) answer();
}
