/** Issuance step by step, so that a test can spoil any one step. */

import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { loadSolver } from '#sdk/equix/solver.js';
import { loadArithmetic } from '#sdk/tokens/arithmetic.js';
import { createTokenRequest } from '#sdk/tokens/token-request.js';
import { split } from '#sdk/wire/bytes.js';
import { parseIssuerDirectory } from '#sdk/wire/issuer-directory.js';
import { MEDIA_TYPES, ROUTES } from '#sdk/wire/names.js';
import { formatPayment, PROOF_BYTES, parseQuote, taskFor } from '#sdk/wire/work.js';
import { ask } from './http.js';

/** A `Host` that stays the same when a gate restarts on another port. */
export const SITE = 'site.test';

export async function keysOf(gate, host = gate.host) {
  return parseIssuerDirectory((await ask(gate, ROUTES.directory, { headers: { host } })).text).keys;
}

export async function quoteOf(gate, host = gate.host) {
  return parseQuote((await ask(gate, ROUTES.work, { headers: { host } })).text);
}

/** A blinded batch: `body` to send, and `complete(response)` for the tokens. */
export async function orderFrom(gate, count = 1, { site = gate.host, key } = {}) {
  const { publicKey } = key ?? (await keysOf(gate, site))[0];
  return { ...createTokenRequest(await loadArithmetic(), site, publicKey, count), count, site };
}

/** Solves on this thread, keeping only the proofs that `accept` likes. */
export async function solve({ prefix, proofs, effort }, accept = () => true) {
  const { Runtime, Prover } = await loadSolver();
  const prover = new Prover(Runtime.Compiled, prefix, randomBytes(16), Math.max(effort, 1));
  const found = [];
  while (found.length < proofs) found.push(...split(prover.step(), PROOF_BYTES).filter(accept));
  prover.free();
  return found.slice(0, proofs);
}

export async function payFor({ body, count }, quote) {
  const proofs = await solve(taskFor(quote, body, count));
  return { price: quote.price, expires: quote.expires, proofs };
}

export function submit(gate, { body, site = gate.host }, payment, headers) {
  return ask(gate, ROUTES.issue, {
    method: 'POST',
    headers: {
      host: site,
      'content-type': MEDIA_TYPES.batchRequest,
      ...(payment && { 'postern-work': formatPayment(payment) }),
      ...headers,
    },
    body,
  });
}

export async function mintTokens(gate, count = 1, options) {
  const order = await orderFrom(gate, count, options);
  const reply = await submit(gate, order, await payFor(order, await quoteOf(gate, order.site)));
  expect(reply.status, reply.text).toBe(200);
  return order.complete(reply.body);
}

export function bearing(token) {
  return { authorization: `PrivateToken token="${token}"` };
}

export function spend(gate, token, headers) {
  return ask(gate, '/', { headers: { ...bearing(token), ...headers } });
}

/** A whole, unused pass, as `postern=VALUE`. */
export async function buyPass(gate, site = gate.host) {
  const [token] = await mintTokens(gate, 1, { site });
  const headers = { ...bearing(token), host: site };
  const reply = await ask(gate, ROUTES.pass, { method: 'POST', headers });
  expect(reply.status, reply.text).toBe(204);
  return reply.pass;
}

/** What the gate keeps for a cookie. */
export function passBehind(gate, cookie, site = gate.host) {
  return gate.core.passes.open({ site }, cookie.slice('postern='.length));
}

/** `text` (base64url) with one bit of the byte at `index` changed. A negative index counts back. */
export function altered(text, index) {
  const bytes = Buffer.from(text, 'base64url');
  bytes[(index + bytes.length) % bytes.length] ^= 1;
  return bytes.toString('base64url');
}
