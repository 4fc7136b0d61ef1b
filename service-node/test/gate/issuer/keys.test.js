import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseOffers, siteChallenge } from '#sdk/wire/challenge.js';
import { ROUTES } from '#sdk/wire/names.js';
import { loadSecret, Secret } from '#service/common/secret.js';
import { loadKeyDerivation } from '#service/gate/issuer/key-derivation.js';
import { Keyring } from '#service/gate/issuer/keyring.js';
import { Schedule } from '#service/gate/issuer/schedule.js';
import { scratchFolder } from '../../support/folder.js';
import { DAY, startGate } from '../../support/gate.js';
import { ask } from '../../support/http.js';
import { keysOf, mintTokens, SITE, spend } from '../../support/tokens.js';

const TODAY = 20_800;

describe('the keyring', () => {
  const keyringAt = async (clock, { work = DAY, ...options }) => {
    const schedule = new Schedule({ work, member: 30 * work }, []);
    return new Keyring({
      secret: new Secret(Buffer.alloc(32, 7)),
      deriveKey: await loadKeyDerivation(),
      tokenTypes: [5],
      schedule: () => schedule,
      clock,
      clocks: () => ({ now: clock }),
      stopwatch: () => 0,
      names: { labelOf: (site) => site, isEstablished: () => true },
      ...options,
    });
  };

  test.each([
    [5, 300],
    [1, 12],
  ])('live keys of type %i differ in truncated id over %i epochs', async (type, epochs) => {
    let day = TODAY;
    const keyring = await keyringAt(() => day * DAY, { tokenTypes: [type] });
    const seen = new Set();
    for (let [yesterday] = keyring.live(SITE); day++ < TODAY + epochs; ) {
      const [current, previous] = keyring.live(SITE);
      expect(new Set(keyring.live(SITE).map(({ id }) => id.at(-1))).size).toBe(4);
      expect(previous.id).toEqual(yesterday.id);
      seen.add(`${current.id}`);
      yesterday = current;
    }
    expect(seen.size).toBe(epochs);
  });

  test('another secret or another period shares no key', async () => {
    const variants = [{}, { secret: new Secret(Buffer.alloc(32, 8)) }, { work: 2 * DAY }];
    const keyrings = await Promise.all(variants.map((v) => keyringAt(() => TODAY * DAY, v)));
    const ids = keyrings.flatMap((keyring) => keyring.live(SITE).map(({ id }) => `${id}`));
    expect(new Set(ids).size).toBe(12);
  });

  test('restarts and replicas agree', async () => {
    const first = await startGate();
    const [keys, tokens] = [await keysOf(first, SITE), await mintTokens(first, 2, { site: SITE })];
    await first.stop();
    // The second starts while the first runs.
    while (tokens.length > 0) {
      const gate = await startGate({ data: first.data, now: first.now });
      expect(await keysOf(gate, SITE)).toEqual(keys);
      expect((await spend(gate, tokens.pop(), { host: SITE })).status).toBe(200);
    }
  });

  test('the directory lists the current type 5 key first, with class and dates', async () => {
    const gate = await startGate({ tokenTypes: [5, 1], now: TODAY * DAY + 5 });
    const entry = (type, day, key) => ({
      'token-type': type,
      'token-key': expect.stringMatching(key),
      class: 'work',
      'not-before': day * DAY,
      'not-after': (day + 2) * DAY,
    });
    expect(JSON.parse((await ask(gate, ROUTES.directory)).text)).toEqual({
      'issuer-request-uri': ROUTES.issue,
      'token-keys': [
        entry(5, TODAY, /^[\w-]{43}=$/),
        entry(5, TODAY - 1, /^[\w-]{43}=$/),
        entry(1, TODAY, /^[\w-]{66}==$/),
        entry(1, TODAY - 1, /^[\w-]{66}==$/),
        ...[20_790, 20_760].map((day) => ({
          ...entry(5, day, /^[\w-]{43}=$/),
          class: 'member',
          'not-after': (day + 60) * DAY,
        })),
      ],
    });
  });

  test("the challenge names the asker's site and follows the directory's keys", async () => {
    const gate = await startGate();
    for (const host of [SITE, 'other.test', SITE]) {
      const { headers } = await ask(gate, '/', { headers: { host } });
      const challenge = siteChallenge(5, host);
      expect(parseOffers(headers['www-authenticate'], 5)).toEqual(
        (await keysOf(gate, host)).map(({ publicKey }) => ({ challenge, publicKey })),
      );
      if (host !== SITE) gate.now += DAY;
    }
  });
});

describe('the secret file', () => {
  test('is made once, for its owner alone, however many gates start together', async () => {
    const path = join(scratchFolder(), 'new', 'secret');
    const secrets = await Promise.all(Array.from({ length: 8 }, () => loadSecret(path)));
    expect(new Set(secrets.map((secret) => secret.derive('pass').toString('hex'))).size).toBe(1);
    expect(readFileSync(path, 'utf8')).toMatch(/^[0-9a-f]{64}\n$/);
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(statSync(dirname(path)).mode & 0o777).toBe(0o700);
    expect(readdirSync(dirname(path))).toEqual(['secret']);
  });

  test.each([
    ['nothing', ''],
    ['too few digits', 'a'.repeat(63)],
    ['too many digits', 'a'.repeat(65)],
    ['other letters', 'z'.repeat(64)],
    ['two lines', `${'a'.repeat(64)}\n${'b'.repeat(64)}\n`],
  ])('is refused, unquoted and unchanged, if it holds %s', async (_name, text) => {
    const secretFile = join(scratchFolder(), 'secret');
    writeFileSync(secretFile, text);
    await expect(startGate({ secretFile })).rejects.toHaveProperty(
      'message',
      `cannot use the secret file ${secretFile}: it must hold 64 hexadecimal digits and nothing else`,
    );
    expect(readFileSync(secretFile, 'utf8')).toBe(text);
  });
});
