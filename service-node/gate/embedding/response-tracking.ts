/** Follows an admitted request through the app, and tells its job what happens. */

import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { mediaTypeOf } from '../../../sdk-ts/wire/names.js';
import { hasBody } from '../../common/http/request.js';
import type { Core } from '../core.js';
import { GATE_HEADER } from '../http/forwarded-headers.js';
import type { Visit } from '../http/visit.js';
import type { Job } from '../policy/job.js';
import { beforeHead, pairsOf } from './head.js';

const CHANNEL = 'http.server.request.start';

export function amendHead(visit: Visit, { addHeaders, dates }: Core): void {
  const { response } = visit;
  beforeHead(response, (status) => {
    const added = addHeaders(visit, status, (name) => response.getHeader(name)?.toString());
    const mask = dates.forResponse(visit.site, response.getHeader('date')?.toString());
    for (const name of response.getHeaderNames()) {
      const given = [response.getHeader(name)].flat().map(String);
      const shown = GATE_HEADER.test(name) ? [] : given.flatMap((value) => mask(name, value) ?? []);
      if (shown.length === given.length && shown.every((value, at) => value === given[at]))
        continue;
      if (shown.length === 0) response.removeHeader(name);
      else response.setHeader(name, shown);
    }
    for (const [name, value] of pairsOf(added)) {
      // Not `appendHeader`: it would add a pass to a list that the app may use for every visitor.
      const own = response.getHeader(name);
      response.setHeader(name, own === undefined ? value : [own, value].flat().map(String));
    }
  });
}

/** The app reads the body as it comes, but sees its end only when the site has room. */
export function followUpload(request: IncomingMessage, job: Job): void {
  if (!hasBody(request) || request.complete) return;
  const push = request.push.bind(request);
  request.push = (chunk: unknown, encoding) => {
    if (chunk !== null) return push(chunk, encoding);
    job.finishUpload(() => push(null));
    return false;
  };
}

export function followResponse(response: ServerResponse, job: Job): void {
  beforeHead(response, (status) => {
    job.answered(
      status,
      mediaTypeOf(response.getHeader('content-type')?.toString()) === 'text/html',
    );
  });

  const afterWriting = (): void => {
    if (job.isAbandoned) job.release();
    else job.setFull('toVisitor', response.writableLength >= response.writableHighWaterMark);
  };
  response.on('drain', () => job.setFull('toVisitor', false));
  for (const method of ['write', 'end'] as const) {
    const original = response[method];
    response[method] = ((...values: unknown[]) => {
      // By then the system has taken what it can, and anything left waits for the visitor.
      setImmediate(afterWriting);
      return Reflect.apply(original, response, values);
    }) as ServerResponse['write'] & ServerResponse['end'];
  }

  response.once('close', () => {
    // Most apps work on after a visitor hangs up, so hanging up must not make room.
    if (response.headersSent || !response.req.complete) job.release(response.writableEnded);
    else job.isAbandoned = true;
  });
}

/** Keeps Node from putting the host's clock in the responses of a server that has a gate. */
export class UndatedServers {
  readonly #servers = new WeakSet<Server>();

  /** Node answers some requests itself, such as one without `Host`, and only this channel sees those. */
  readonly #onRequest = (message: unknown): void => {
    const { server, response } = message as { server: Server; response: ServerResponse };
    if (this.#servers.has(server)) response.sendDate = false;
  };

  constructor() {
    subscribe(CHANNEL, this.#onRequest);
  }

  /** For this response, and all that its server sends later. */
  cover(response: ServerResponse): void {
    response.sendDate = false;
    const { server } = response.req.socket as { server?: Server };
    if (server) this.#servers.add(server);
  }

  close(): void {
    unsubscribe(CHANNEL, this.#onRequest);
  }
}
