/** Nothing that a gate shows is the same under two names. */

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { toBase64url } from '#sdk/wire/bytes.js';
import { ROUTES } from '#sdk/wire/names.js';
import { Keyring } from '#service/gate/issuer/keyring.js';
import { impliedSite } from '#service/gate/listeners.js';
import { folderWith, jsonOf, THEN } from '../../formats/kept.js';
import { startGateCommand } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { DAY, startGate } from '../../support/gate.js';
import { ask, dial, head, SCRIPT } from '../../support/http.js';
import {
  keysOf,
  mintTokens,
  orderFrom,
  quoteOf,
  SITE,
  spend,
  submit,
} from '../../support/tokens.js';

const [ONION, FRONTEND] = ['a', 'b'].map((letter) => `${letter.repeat(56)}.onion`);
const publicKeysOf = async (gate, host) =>
  (await keysOf(gate, host)).map(({ publicKey }) => toBase64url(publicKey));
const outcomeOf = ({ code, status }) => code ?? status;

/** A token for `site`, bought under another name's key. */
async function crossed(gate, from, site) {
  const order = await orderFrom(gate, 1, { site, key: (await keysOf(gate, from))[0] });
  return order.complete((await submit(gate, { ...order, site: from })).body)[0];
}

test('keys and seeds differ by name, but not by subdomain', async () => {
  const gate = await startGate({ tokenTypes: [5, 1] });
  const shown = [];
  for (const host of [ONION, FRONTEND, SITE]) {
    shown.push(...(await publicKeysOf(gate, host)), toBase64url((await quoteOf(gate, host)).seed));
  }
  expect(new Set(shown).size).toBe(3 * 7);
  expect(await keysOf(gate, `www.${ONION}:8080`)).toEqual(await keysOf(gate, ONION));
  const token = await crossed(gate, SITE, ONION);
  expect((await spend(gate, token, { host: ONION })).code).toBe('token-expired');
});

test("a rotation's time is shown under the gate's own name alone, by that name's clock", async () => {
  const gate = await startGate({ masksClock: true, now: THEN });
  gate.core.issuer.names.own = ONION;
  await gate.core.issuer.keys.rotate('work');
  expect((await keysOf(gate, ONION))[0].notBefore).toBeGreaterThan(THEN + 10);
  expect((await keysOf(gate, SITE))[0].notBefore).toBe(THEN - (THEN % DAY));
});

describe('made-up names', () => {
  async function flooded(options) {
    const gate = await startGate({ stopwatch: () => 0, ...options });
    const flood = () => {
      for (let count = 0; count < 5000; count++) gate.core.challenges.headerFor(`${count}.test`);
    };
    return Object.assign(gate, { flood });
  }

  test('get few keys, and keep a site from none of its own, over a restart too', async () => {
    const first = await flooded();
    await keysOf(first, ONION);
    first.flood();
    expect(first.core.issuer.keyring.size).toBe(64);
    expect(first.log[0]).toContain('--site');
    const late = await ask(first, ROUTES.directory, { headers: { host: 'late.test' } });
    expect(late.code).toBe('gate-busy');
    expect(await keysOf(first, 'late.test')).toHaveLength(4);

    first.now += DAY;
    const [token] = await mintTokens(first, 1, { site: ONION });
    await first.stop();
    const gate = await flooded({ data: first.data, now: first.now });
    gate.flood();
    expect((await spend(gate, token, { host: ONION })).status).toBe(200);
  });

  test('come from one circuit two at most', async () => {
    const gate = await startGate({ proxyProtocol: true });
    const wire = await dial(gate, 'PROXY TCP6 fc00:dead:beef:4dad::0:7 ::1 7 80\r\n');
    const statuses = [];
    for (const name of 'abca') {
      await wire.send(head(`HEAD ${ROUTES.work} HTTP/1.1`, `Host: ${name}`));
      statuses.push((await wire.read()).split(' ')[1]);
    }
    expect(statuses).toEqual(['200', '200', '421', '200']);
  });

  test('fill a cache of fixed size, from which a name in use is not dropped', async () => {
    const { core } = await startGate();
    let [time, byte] = [0, 0];
    const keyring = new Keyring({
      ...core,
      ...{ names: core.issuer.names, tokenTypes: [5], stopwatch: () => time },
      schedule: () => core.issuer.keyring.schedule,
      deriveKey: () => ({ publicKey: () => Uint8Array.of(byte++), free() {} }),
    });
    const keys = keyring.live(ONION);
    for (; time < 1200_000; time += 1000) {
      keyring.live(`${time}.test`);
      expect(keyring.live(ONION)).toBe(keys);
    }
    expect(keyring.size).toBe(1024);
  });
});

describe('after an upgrade', () => {
  const old = jsonOf('given-out.json').keys.map(({ publicKey }) => publicKey);
  const [{ tokens }] = JSON.parse(jsonOf('wallet.json')[`postern:${SITE}`]).purses;
  const upgraded = (options) =>
    startGate({
      now: THEN,
      tokenTypes: [5, 1],
      data: folderWith('secret', 'spent.mdb'),
      ...options,
    });

  const hasOldKeys = async (gate, host) =>
    (await publicKeysOf(gate, host)).some((key) => old.includes(key));

  test('the first onion name keeps the keys for good, whoever asked before', async () => {
    const first = await upgraded();
    for (const host of ['192.0.2.7', 'made.up'])
      await ask(first, '/', { headers: { ...SCRIPT, host } });
    expect(await publicKeysOf(first, ONION)).toEqual(old);
    await first.stop();
    const gate = await upgraded({ data: first.data });
    for (const host of [FRONTEND, 'made.up', gate.host])
      expect(await hasOldKeys(gate, host)).toBe(false);
    expect(await publicKeysOf(gate, ONION)).toEqual(old);
  });

  test('--site corrects a wrong guess, but moves no keys from one site to the next', async () => {
    let gate = await upgraded();
    const found = [await hasOldKeys(gate, FRONTEND)];
    for (const name of [SITE, ONION, SITE]) {
      await gate.stop();
      gate = await upgraded({ data: gate.data, name });
      found.push(await hasOldKeys(gate, name));
    }
    expect(found).toEqual([true, true, false, true]);
  });

  test('tokens stay good under any other name too, but only those of the old keys', async () => {
    const gate = await upgraded();
    expect(await publicKeysOf(gate, ONION)).toEqual(old);
    const replies = [];
    for (const token of [tokens[0], tokens[0]])
      replies.push(await spend(gate, token, { host: SITE }));
    gate.now += DAY;
    replies.push(await spend(gate, tokens[1], { host: SITE }));
    replies.push(await spend(gate, await crossed(gate, ONION, SITE), { host: SITE }));
    expect(replies.map(outcomeOf)).toEqual([200, 'token-spent', 200, 'token-expired']);
  });
});

describe('the name of the site', () => {
  test('is taken from --site as people type it', async () => {
    const gate = await startGateCommand({ flags: ['--site', `HTTP://www.${ONION}/`] });
    expect((await ask(gate, ROUTES.work)).status).toBe(421);
    expect((await ask(gate, ROUTES.work, { headers: { host: ONION } })).status).toBe(200);
    await gate.says(/421.*--site/);
  });

  test('is implied by the settings that know it', async () => {
    const onionKeys = join(scratchFolder(), 'service');
    mkdirSync(onionKeys);
    writeFileSync(join(onionKeys, 'hostname'), `${ONION}\n`);
    const signers = join(folderWith('signers.json'), 'signers.json');
    const given = [
      {},
      { onionKeys },
      { onionAddress: ONION },
      { signers },
      { onionKeys, site: SITE },
    ];
    const { address } = jsonOf('published.json');
    expect(await Promise.all(given.map(impliedSite))).toEqual([
      undefined,
      ONION,
      ONION,
      address,
      SITE,
    ]);
    writeFileSync(join(onionKeys, 'ob_config'), `MasterOnionAddress ${FRONTEND}\r\n`);
    expect(await impliedSite({ onionKeys })).toBe(FRONTEND);
  });
});
