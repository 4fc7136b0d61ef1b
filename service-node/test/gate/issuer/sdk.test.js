// The SDK against a real gate: as a member, and when the gate is busy.

import { Postern } from 'postern';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { platform } from '#platform';
import { claimGrant } from '#sdk/client/member-tokens.js';
import { SiteClient } from '#sdk/client/site-client.js';
import { startGate } from '../../support/gate.js';
import { until } from '../../support/http.js';
import { grantingSite } from '../../support/site.js';

async function setUp(gateOptions, options) {
  const gate = await startGate({ mode: 'auto', site: await grantingSite(), ...gateOptions });
  const postern = new Postern({ origin: gate.origin, ...options });
  const logIn = async (count = 10) => {
    const { headers } = await postern.fetch('/', {
      headers: { 'x-grant': `${count}; subject="a"` },
    });
    return headers.get('postern-grant');
  };
  return { gate, postern, logIn, ...gate.core };
}

const turnAway = (claim) => claim.turnAway();

describe('a member', () => {
  test('gets tokens by fetching, only while low, and spends them first', async () => {
    const { postern, logIn, policy, issuer } = await setUp();
    await postern.stock(1);
    const grant = await logIn();
    await logIn();
    expect(await postern.claim(grant)).toBe(11);
    policy.mode = 'siege';
    expect((await postern.fetch('/')).status).toBe(200);
    expect([...issuer.redeemer.spent]).toEqual([['member', 1]]);
    expect([await postern.balance('member'), await postern.balance('work')]).toEqual([9, 1]);

    policy.mode = 'auto';
    await issuer.keys.rotate('member');
    await logIn(64);
    expect(await postern.balance('member')).toBe(9 + 16);
  });

  test('claims by hand in fixed sizes, and is told why a grant is refused', async () => {
    const { postern, logIn } = await setUp({ memberTokens: 47 }, { claimGrants: false });
    const balances = [];
    for (const count of [3, 9, 12, 64]) balances.push(await postern.claim(await logIn(count)));
    expect(balances).toEqual([1, 5, 15, 47]);
    await expect(postern.claim(await logIn())).rejects.toThrow(/as many tokens as one key allows/);
    await expect(postern.claim('10; subject="a"')).rejects.toHaveProperty('code', 'malformed');
    await expect(postern.claim(null)).rejects.toHaveProperty('code', 'invalid-argument');
    await expect(postern.balance('gold')).rejects.toHaveProperty('code', 'invalid-argument');
  });

  test('whose claim fails still gets the page, and does not ask again at once', async () => {
    const { postern, logIn, issuer, store } = await setUp();
    vi.spyOn(store, 'record').mockRejectedValue(new Error('the disk is full'));
    const charge = vi.spyOn(issuer.grants, 'charge');
    for (const _ of [1, 2]) expect(await logIn()).toMatch(/^10; sealed=/);
    expect([charge.mock.calls.length, await postern.balance()]).toEqual([1, 0]);
  });

  test('sends no grant under a key that the guard refuses', async () => {
    const { gate, logIn, issuer } = await setUp({}, { claimGrants: false });
    const guard = { beforeIssuance: vi.fn().mockRejectedValue(new Error('contradicted')) };
    const client = new SiteClient({
      origin: gate.origin,
      transport: platform.createTransport(),
      guard,
    });
    const charge = vi.spyOn(issuer.grants, 'charge');
    await expect(claimGrant(client, await logIn(), {})).rejects.toThrow('contradicted');
    expect(guard.beforeIssuance.mock.calls).toMatchObject([[{ keyClass: 'member' }]]);
    expect(charge).not.toHaveBeenCalled();
  });
});

describe('when the gate is busy', () => {
  test('the same work is sent again, three times at most, and the pause can be cancelled', async () => {
    const random = vi.spyOn(Math, 'random').mockReturnValue(0);
    onTestFinished(() => random.mockRestore());
    const { postern, policy, issuer } = await setUp({ price: 1 });
    const charge = vi.spyOn(issuer.workVerifier, 'charge');
    const enter = vi.spyOn(policy.limiters.proofs, 'enter');
    enter.mockImplementationOnce(turnAway).mockImplementationOnce(turnAway);
    expect(await postern.stock(1)).toBe(1);
    expect(charge.mock.calls).toEqual(Array(3).fill(charge.mock.calls[0]));

    enter.mockImplementation(turnAway);
    await expect(postern.stock(1)).rejects.toHaveProperty('code', 'issuance-refused');
    expect(charge).toHaveBeenCalledTimes(3 + 4);

    random.mockClear().mockReturnValue(0.99);
    const cancel = new AbortController();
    const stocking = postern.stock(1, { signal: cancel.signal });
    await until(() => charge.mock.calls.length > 7 && random.mock.calls.length > 0);
    cancel.abort(new Error('enough'));
    await expect(stocking).rejects.toThrow('enough');
  });

  test('a token that was not spent is kept, for ten minutes', async () => {
    const storage = new Map();
    const { postern, logIn, policy, store, issuer } = await setUp({}, { storage });
    await logIn(1);
    policy.mode = 'siege';
    vi.spyOn(policy.limiters.tokens, 'enter').mockImplementationOnce(turnAway);
    vi.spyOn(store, 'record').mockRejectedValueOnce(new Error('the disk is full'));
    for (const code of ['gate-busy', 'store-failed']) {
      expect((await postern.fetch('/')).headers.get('postern-refusal')).toBe(code);
      expect(await postern.balance('member')).toBe(1);
    }
    const kept = JSON.parse([...storage.values()][0]).purses.find(
      ({ tokens }) => tokens.length > 0,
    );
    expect(kept.notAfter).toBeLessThanOrEqual(Date.now() / 1000 + 600);
    expect((await postern.fetch('/')).status).toBe(200);
    expect([await postern.balance(), ...issuer.redeemer.spent]).toEqual([0, ['member', 1]]);
  });
});
