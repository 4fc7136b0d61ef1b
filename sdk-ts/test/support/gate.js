/** A gate for testing clients: honest by default, and dishonest in whatever way is asked for. */

import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import * as protocol from './protocol.js';

export const PATHS = {
  directory: '/.well-known/private-token-issuer-directory',
  quote: '/.well-known/postern/work',
  issue: '/.well-known/postern/issue',
  pass: '/.well-known/postern/pass',
};

const BATCH = 'application/private-token-amortized-batch';
const PAYMENT = /^price=(\d+), expires=(\d+), proofs="([\w=-]*)"$/;

/**
 * A reply is `{ status, headers, body }`, each optional. A body that is a function is handed the
 * raw response, to stall or break. A reply `{ raw }` is handed it before the head is written.
 */
const defaults = () => ({
  /** `siege` challenges every request without a pass, and `open` none. */
  mode: 'siege',
  /** Whether the site's replies carry the challenge while the gate is open. */
  offersWhenOpen: false,
  price: 0,
  maxBatch: 64,
  /** The live keys. The first one issues. */
  keys: [protocol.makeKey()],
  /** How many requests a pass admits, the first included. */
  passRequests: Infinity,
  /** The tokens that a pass needs. If not given, this is a gate of the first release. */
  need: undefined,
  /** The pass cookie's `Max-Age`, if it has one. */
  passSeconds: undefined,
  /** The site behind the gate: from a logged request to a reply. */
  site: () => ({ body: 'welcome' }),

  /** The keys that the challenge names, and that the directory lists, if not `keys`. */
  namedKeys: undefined,
  listedKeys: undefined,
  /** Evaluates batches, with a valid proof, in place of the key that was asked for. */
  signingKey: undefined,
  /** Replaces fields of the challenge: `type`, `issuer`, `context`, `originInfo`. */
  challenge: {},
  requestUri: PATHS.issue,
  refusesTokens: false,
  givesPasses: true,
  /** How many issuance replies to lose with their connection. */
  lostReplies: 0,
  /** By route, `(reply, request) => reply`: awaited, and sent in place of the honest reply. */
  tamper: {},
});

/**
 * Listens on loopback. `options` may be changed at any time. `log` holds every request as
 * `{ route, method, url, headers, body, token, peerPort }`, where `route` is a key of `PATHS` or `site`;
 * `admitted` holds those that reached the site, and `batches` the size of each batch answered.
 * `payments` holds the tokens' worth of each piece of work that was paid into a pass.
 */
export async function startGate(overrides = {}) {
  const options = { ...defaults(), ...overrides };
  const [log, admitted, batches, spent, passes] = [[], [], [], new Set(), new Map()];
  const [balances, payments, paidFor] = [new Map(), [], new Map()];
  const secret = randomBytes(32);
  const seedFor = (price, expires) =>
    createHmac('sha256', secret).update(`${price} ${expires}`).digest();

  const offer = (request) => {
    const challenge = protocol.challengeFor({ issuer: siteOf(request), ...options.challenge });
    const keys = options.namedKeys ?? options.keys;
    return { 'www-authenticate': protocol.challengeHeader(challenge, keys) };
  };

  const refuse = (request, status, code) => {
    const headers = {
      ...offer(request),
      'postern-refusal': code,
      'content-type': 'text/plain',
      'cache-control': 'no-store',
      ...(status === 401 && options.need && { 'postern-need': options.need }),
    };
    return { status, headers, body: `${code}\n` };
  };

  /** Calls `proceed` if the request has a pass or a token. */
  const guard = async (request, proceed) => {
    const { token } = request;
    const held = passOf(request);
    // A browser repeats the spent token when it follows a redirect.
    if ((token === undefined || spent.has(token)) && passes.get(held) > 0) {
      passes.set(held, passes.get(held) - 1);
      return proceed(request, held);
    }
    if (token === undefined) return refuse(request, 401, 'token-needed');
    if (options.refusesTokens || !protocol.keyOfToken(token, siteOf(request), options.keys)) {
      return refuse(request, 401, 'token-forged');
    }
    if (spent.has(token)) return refuse(request, 401, 'token-spent');
    spent.add(token);
    const pass = credit(held, 1);
    return delivering(pass, await proceed(request, pass));
  };

  /** Returns the pass that got the tokens. */
  const credit = (held, tokens) => {
    const isAdded = options.need !== undefined && passes.get(held) > 0;
    const pass = isAdded ? held : randomBytes(16).toString('base64url');
    if (!isAdded) passes.set(pass, options.passRequests - 1);
    balances.set(pass, (balances.get(pass) ?? 0) + tokens);
    return pass;
  };

  const delivering = (pass, reply) => {
    const life = options.passSeconds === undefined ? '' : `; Max-Age=${options.passSeconds}`;
    const cookie = { 'set-cookie': `postern=${pass}; Path=/; HttpOnly; SameSite=Lax${life}` };
    return { ...reply, headers: { ...(options.givesPasses && cookie), ...reply.headers } };
  };

  const reportPass = (_request, pass) => {
    const lacking = Math.max(0, options.need - balances.get(pass));
    return { status: 204, headers: options.need === undefined ? {} : { 'postern-need': lacking } };
  };

  const isPaid = async (payment, body, count) => {
    const [, price, expires, proofs] = PAYMENT.exec(payment ?? '') ?? [];
    const terms = { seed: seedFor(price, expires), price: Number(price) };
    const work = { ...terms, body, count, proofs: Buffer.from(proofs ?? '', 'base64url') };
    return terms.price >= options.price && protocol.paysFor(work);
  };

  const takeWork = async (request) => {
    const { headers, body } = request;
    const [id, count] = [body.toString('hex'), body[0]];
    const isGood = body.length === 32 && (await isPaid(headers['postern-work'], body, count));
    if (!isGood) return refuse(request, 403, 'work-invalid');
    if (!paidFor.has(id)) {
      paidFor.set(id, credit(passOf(request), count));
      payments.push(count);
    }
    return delivering(paidFor.get(id), reportPass(request, paidFor.get(id)));
  };

  const admit = (request) => {
    admitted.push(request);
    return options.site(request);
  };

  const admitFreely = async (request) => {
    const reply = await admit(request);
    return {
      ...reply,
      headers: { ...(options.offersWhenOpen && offer(request)), ...reply.headers },
    };
  };

  const routes = {
    site: (request) => (options.mode === 'open' ? admitFreely(request) : guard(request, admit)),
    pass: (request) => (request.body.length > 0 ? takeWork(request) : guard(request, reportPass)),

    directory: () => ({
      headers: { 'content-type': 'application/private-token-issuer-directory' },
      body: JSON.stringify(
        protocol.directoryOf(options.listedKeys ?? options.keys, options.requestUri),
      ),
    }),

    quote() {
      const [{ price, maxBatch }, expires] = [options, protocol.now() + 300];
      const seed = protocol.base64url(seedFor(price, expires));
      const body = JSON.stringify({ seed, price, expires, 'max-batch': maxBatch });
      return { headers: { 'content-type': 'application/json' }, body };
    },

    async issue(request) {
      const { headers, body } = request;
      if (headers['content-type'] !== `${BATCH}-request`) return refuse(request, 415, 'media-type');
      const batch = protocol.readBatch(body);
      if (batch === undefined) return refuse(request, 422, 'batch-malformed');
      const [[key], count] = [options.keys, batch.elements.length];
      if (count > options.maxBatch) return refuse(request, 422, 'batch-too-large');
      if (batch.keyByte !== key.id.at(-1)) return refuse(request, 422, 'key-expired');

      // Any grant pays for a member's batch.
      const isGranted = key.keyClass === 'member' && 'postern-grant' in headers;
      const payment = isGranted ? 'price=0, expires=0, proofs=""' : headers['postern-work'];
      if (!PAYMENT.test(payment ?? '')) return refuse(request, 403, 'work-needed');
      if (!(await isPaid(payment, body, count))) return refuse(request, 403, 'work-invalid');
      if (options.lostReplies > 0) {
        options.lostReplies -= 1;
        return { body: (response) => response.destroy() };
      }
      batches.push(count);
      return {
        headers: { 'content-type': `${BATCH}-response` },
        body: protocol.answerBatch(options.signingKey ?? key, batch.elements),
      };
    },
  };

  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (body === undefined) return;
    const { method, url, headers } = incoming;
    const peerPort = incoming.socket.remotePort;
    const route = Object.keys(PATHS).find((name) => PATHS[name] === url.split('?')[0]) ?? 'site';
    const request = { route, method, url, headers, body, token: tokenIn(headers), peerPort };
    log.push(request);
    const honest = await routes[route](request);
    const reply = (await options.tamper[route]?.(honest, request)) ?? honest;
    if (reply.raw) return reply.raw(response);
    response.writeHead(reply.status ?? 200, reply.headers);
    if (typeof reply.body === 'function') reply.body(response);
    else response.end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();

  return {
    port,
    origin: `http://127.0.0.1:${port}`,
    options,
    log,
    admitted,
    batches,
    payments,
    /** The tokens that have been paid into the pass that a request carried. */
    paidInto: (request) => balances.get(passOf(request)),
    requestsTo: (route) => log.filter((request) => request.route === route),
    tokensShown: () => log.flatMap(({ token }) => token ?? []),
    /** Starts a new epoch: a new key issues, and the one before it is still accepted. */
    rotate() {
      const [previous] = options.keys;
      let key;
      do key = protocol.makeKey({ notBefore: previous.notBefore + 1 });
      while (key.id.at(-1) === previous.id.at(-1));
      options.keys = [key, previous];
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}

function siteOf({ headers: { host } }) {
  return /([^.]+\.onion)(:\d+)?$/.exec(host)?.[1] ?? host;
}

function passOf({ headers }) {
  return /(?:^|; )postern=([\w-]+)/.exec(headers.cookie ?? '')?.[1];
}

function tokenIn(headers) {
  const standard = /^PrivateToken token="([\w=-]+)"$/.exec(headers.authorization ?? '')?.[1];
  const token = standard ?? headers['postern-token'];
  return token === 'none' ? undefined : token;
}
