/** Tells a slow site from a slow visitor, so that each is held only to its own limit. */

import type { ClientRequest } from 'node:http';
import type { Visit } from './visit.js';

const DEFAULT_SECONDS = 280;

/** How long the site may keep the gate waiting. 0 is without end. */
export function siteLimitMs(seconds: number | undefined, isOpenMode: boolean): number {
  return 1000 * (seconds ?? (isOpenMode ? 0 : DEFAULT_SECONDS));
}

/** Calls `giveUp` when the connection has been silent for the request's `timeout`, by the site's doing. */
export function onSiteSilence(outgoing: ClientRequest, giveUp: () => void): void {
  const check = (): void => {
    const { socket, writableEnded } = outgoing;
    const hasTakenAll = socket !== null && !socket.connecting && socket.writableLength === 0;
    // The visitor or the gate owes the rest of an upload. Its next byte starts the timer afresh.
    if (!writableEnded && hasTakenAll) socket.once('timeout', check);
    else giveUp();
  };
  outgoing.on('timeout', check);
}

/**
 * Takes over the listener's idle limit, which would also close a connection that only waits for the
 * site. A response that has begun may pause for the longer of the two limits.
 */
export function spareWaitingVisitor({ request, response }: Visit, limitMs: number): void {
  let [silentMs, bytesSent] = [0, 0];
  response.on('timeout', () => {
    const { socket } = request;
    const { timeout: idleMs = 0, bytesWritten, writableLength } = socket;
    silentMs = idleMs + (bytesWritten === bytesSent ? silentMs : 0);
    bytesSent = bytesWritten;
    const isVisitorLate = writableLength > 0 || (!request.complete && request.readableFlowing);
    const isSiteLate = response.headersSent && limitMs > 0 && silentMs >= limitMs;
    if (isVisitorLate || isSiteLate) socket.destroy();
    else socket.setTimeout(idleMs);
  });
}
