/** The gate inside a Node server. */

import { AsyncResource } from 'node:async_hooks';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { messageOf, PosternError } from '../../../sdk-ts/errors.js';
import { inItsTurn } from '../../common/http/pipelining.js';
import { asksForWebSocket, borrowSocket } from '../../common/http/upgrades.js';
import { say, throttled } from '../../common/log.js';
import { openCore } from '../core.js';
import { answerNameless, supplyName } from '../http/request-name.js';
import { type Visit, visitOf } from '../http/visit.js';
import { badRequest, Refusal } from '../refusal.js';
import type { Forward } from '../traffic.js';
import { followHandshake } from './handshake.js';
import { checkOptions, type GateOptions } from './options.js';
import { isProbe, proberFor } from './own-requests.js';
import { hideFromApp } from './request-headers.js';
import { amendHead, followResponse, followUpload, UndatedServers } from './response-tracking.js';

export interface GateMiddleware {
  /** Answers the request itself, or calls `next` with no argument when the app may have it. */
  (request: IncomingMessage, response: ServerResponse, next: () => void): void;
  /** The same for a server's `upgrade` event. Only a WebSocket is let through. */
  upgrade(request: IncomingMessage, next: () => void): void;
  /** Closes the store. Requests that come later get 503. */
  close(): Promise<void>;
}

const NODE_MAX_HEADERS = 1000;

export async function createGate(options: GateOptions): Promise<GateMiddleware> {
  const { log = say, ...settings } = checkOptions(options);
  const core = await openCore(settings, throttled(log)).catch((cause: unknown) => {
    throw new PosternError('storage', messageOf(cause), { cause });
  });
  const { health } = core.policy.lanes.site;
  const admitted = new WeakSet<IncomingMessage>();
  const undated = new UndatedServers();
  let closing: Promise<void> | undefined;

  function guard(visit: Visit, follow: Forward, next: () => void): void {
    const request: IncomingMessage & { originalUrl?: string } = visit.request;
    const refusal = closing ? new Refusal('site-busy') : checkHeaderCount(request);
    if (refusal) {
      core.refuse(visit, refusal);
      return;
    }
    // Express shortens the URL for what is mounted under a path, and rules need all of it.
    const { url } = request;
    const whole = request.originalUrl ?? url;
    request.url = whole;
    core.serve(visit, (_visit, job) => {
      // Deferred, so that an app that answers without yielding still builds a visible queue.
      setImmediate(() => {
        if (request.socket.destroyed) return job?.release();
        // Unless an access key has been taken out of it.
        if (request.url === whole) request.url = url;
        else if (request.originalUrl) request.originalUrl = request.url ?? '';
        visit.request = hideFromApp(request, core.settings.trustForwarded);
        admitted.add(request);
        follow(visit, job);
        // A body that is already whole can be held back only with its request.
        if (job?.isUploading && request.complete) job.finishUpload(() => setImmediate(next));
        else next();
      });
    });
  }

  const middleware = (request: IncomingMessage, response: ServerResponse, next: () => void) => {
    if (admitted.has(request) || isProbe(request)) return next();
    health.prober ??= closing ? undefined : proberFor(request, core.probedHost);
    undated.cover(response);
    if (!supplyName(request, core.settings)) return answerNameless(response);
    const follow: Forward = (visit, job) => {
      amendHead(visit, core);
      if (job === undefined) return;
      followUpload(request, job);
      followResponse(response, job);
    };
    // A request that has queued is started by the end of another, whose context it must not get.
    const proceed = AsyncResource.bind(next);
    inItsTurn(response, () => guard(visitOf(request, response), follow, proceed));
  };

  return Object.assign(middleware, {
    upgrade(request: IncomingMessage, next: () => void): void {
      const borrowed = borrowSocket(request);
      if (borrowed === undefined) return;
      health.prober ??= closing ? undefined : proberFor(request, core.probedHost);
      undated.cover(borrowed.response);
      const follow: Forward = (visit, job) => {
        borrowed.giveBack();
        followHandshake(visit, job, core);
      };
      const visit = visitOf(request, borrowed.response);
      if (asksForWebSocket(request)) guard(visit, follow, AsyncResource.bind(next));
      else core.refuse(visit, badRequest('the only upgrade is to WebSocket'));
    },
    close(): Promise<void> {
      undated.close();
      closing ??= core.close();
      return closing;
    },
  });
}

/** Node hides headers past its server's count but still acts on them, so a body could go unseen. */
function checkHeaderCount({ socket, rawHeaders }: IncomingMessage): Refusal | undefined {
  const most = (socket as { server?: Server }).server?.maxHeadersCount ?? NODE_MAX_HEADERS;
  if (most === 0 || rawHeaders.length / 2 < most) return undefined;
  return badRequest('it has too many headers');
}
