/** Cloudflare's client against the real command. */

import {
  AuthorizationHeader,
  MediaType,
  PRIVATE_TOKEN_ISSUER_DIRECTORY,
  privateVerif,
  sendTokenRequest,
  WWWAuthenticateHeader,
} from '@cloudflare/privacypass-ts';
import { expect, test } from 'vitest';
import { startGateCommand } from '../../support/command.js';
import { ask, SCRIPT } from '../../support/http.js';
import { GREETING } from '../../support/site.js';
import { keysOf, submit } from '../../support/tokens.js';

const BOTH_TYPES = ['--price', 0, '--token-types', '5,1'];

async function challengesOf(gate) {
  const { headers } = await ask(gate, '/', { headers: SCRIPT });
  return WWWAuthenticateHeader.parse(headers['www-authenticate']);
}

/** The steps of the library's `fetchToken`, which itself reaches only https issuers. */
async function getToken(gate) {
  // The library's own helpers take the first challenge, whatever its type.
  const [{ challenge, tokenKey }] = await challengesOf(gate);
  expect(challenge.tokenType).toBe(1);
  expect(challenge.issuerName).toBe(gate.host);

  const listing = await fetch(gate.origin + PRIVATE_TOKEN_ISSUER_DIRECTORY);
  expect(listing.headers.get('content-type')).toBe(MediaType.PRIVATE_TOKEN_ISSUER_DIRECTORY);
  const directory = await listing.json();
  const listed = directory['token-keys'].find((key) => key['token-type'] === 1);
  expect(Buffer.from(listed['token-key'], 'base64url')).toEqual(Buffer.from(tokenKey));

  const client = new privateVerif.Client();
  const request = (await client.createTokenRequest(challenge, tokenKey)).serialize();
  const response = await sendTokenRequest(request, gate.origin + directory['issuer-request-uri']);
  const token = await client.finalize(client.deserializeTokenResponse(response));
  return {
    request,
    headers: { host: gate.host, authorization: `${new AuthorizationHeader(token)}` },
  };
}

test('privacypass-ts, unmodified, gets a type 0x0001 token and spends it once', async () => {
  const gate = await startGateCommand({ flags: BOTH_TYPES });
  const { headers } = await getToken(gate);
  expect(await ask(gate, '/', { headers })).toMatchObject({ status: 200, text: GREETING });
  expect(await ask(gate, '/', { headers })).toMatchObject({ status: 401, code: 'token-spent' });
});

test('type 0x0001 is neither offered, issued nor accepted while it is off', async () => {
  const before = await startGateCommand({ flags: BOTH_TYPES });
  const { request, headers } = await getToken(before);
  await before.stop();

  const gate = await startGateCommand({ data: before.data });
  expect((await challengesOf(gate)).map(({ challenge }) => challenge.tokenType)).toEqual([
    5, 5, 5, 5,
  ]);
  expect((await keysOf(gate)).map(({ type }) => type)).toEqual([5, 5, 5, 5]);
  const type = { 'content-type': MediaType.PRIVATE_TOKEN_REQUEST };
  const reply = await submit(gate, { body: request }, null, type);
  expect(reply).toMatchObject({ status: 422, text: expect.stringContaining('switched off') });
  expect(await ask(gate, '/', { headers })).toMatchObject({ status: 401, code: 'token-expired' });
  expect(gate.site.seen).toEqual([]);
});
