import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openFile } from '#service/gate/store/open.js';
import { gateArguments, postern, startGateCommand } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { ask, until } from '../../support/http.js';
import { deadSite } from '../../support/site.js';
import * as mint from '../../support/tokens.js';

const { SITE, spend } = mint;

describe('the real process', () => {
  test('after kill -9 amid spends, no admitted token works again and unspent ones do', async () => {
    const gate = await startGateCommand();
    const batches = [1, 2, 3, 4].map(() => mint.mintTokens(gate, 64, { site: SITE }));
    const unspent = (await Promise.all(batches)).flat();
    const sent = [];
    gate.site.server.on('request', () => {
      if (gate.site.seen.length === 60) gate.child.kill('SIGKILL');
    });
    const spendUntilKilled = async () => {
      for (;;) {
        const token = unspent.pop();
        await spend(gate, token, { host: SITE, 'x-index': sent.push(token) - 1 });
      }
    };
    await Promise.allSettled(Array.from({ length: 16 }, spendUntilKilled));
    expect((await gate.result).status).toBe('SIGKILL');
    const admitted = gate.site.seen.map(({ headers }) => sent[headers['x-index']]);
    expect(admitted.length).toBeGreaterThanOrEqual(60);
    expect(unspent.length).toBeGreaterThan(100);

    const restarted = await startGateCommand({ data: gate.data });
    const spendAll = (tokens) =>
      Promise.all(tokens.map((token) => spend(restarted, token, { host: SITE })));
    for (const { code } of await spendAll(admitted)) expect(code).toBe('token-spent');
    expect(restarted.site.seen).toEqual([]);
    for (const { status } of await spendAll(unspent)) expect(status).toBe(200);
  });

  test('after kill -9, a pass works with a small allowance and used work is remembered', async () => {
    const flags = ['--price', 1];
    const gate = await startGateCommand({ flags });
    const cookie = await mint.buyPass(gate, SITE);
    const order = await mint.orderFrom(gate);
    const payment = await mint.payFor(order, await mint.quoteOf(gate));
    for (const _ of [1, 2]) expect((await mint.submit(gate, order, payment)).status).toBe(200);
    await gate.stop('SIGKILL');

    const restarted = await startGateCommand({ data: gate.data, flags });
    expect((await mint.submit(restarted, order, payment)).status).toBe(200);
    expect((await mint.submit(restarted, order, payment)).code).toBe('work-used');
    const usePass = () => ask(restarted, '/', { headers: { host: SITE, cookie } });
    for (let count = 0; count < 30; count++) expect((await usePass()).status).toBe(200);
    expect((await usePass()).code).toBe('pass-used-up');
  });

  test('two gates on one data folder admit each token once between them', async () => {
    const first = await startGateCommand();
    const gates = [first, await startGateCommand({ site: first.site, data: first.data })];
    const tokens = await mint.mintTokens(first, 32, { site: SITE });
    await Promise.all(
      tokens.flatMap((token) => gates.map((gate) => spend(gate, token, { host: SITE }))),
    );
    expect(first.site.seen).toHaveLength(32);
  });
});

describe.runIf(process.platform === 'linux')('a store that cannot write', () => {
  const limitFiles = ({ child }, bytes) =>
    execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${bytes}:`]);

  test('admits nobody by token, says why, keeps serving passes, and recovers', async () => {
    const gate = await startGateCommand({ flags: ['--price', 1] });
    const [tokens, cookie] = [await mint.mintTokens(gate, 32), await mint.buyPass(gate)];
    const order = await mint.orderFrom(gate);
    const payment = await mint.payFor(order, await mint.quoteOf(gate));

    limitFiles(gate, 0);
    const replies = await Promise.all(tokens.map((token) => spend(gate, token)));
    for (const reply of [...replies, await mint.submit(gate, order, payment)]) {
      expect(reply).toMatchObject({ status: 503, code: 'store-failed', pass: undefined });
      expect(reply.text).toBe('The gate cannot keep its records at the moment.\n');
    }
    expect(gate.site.seen).toEqual([]);
    await gate.says(/postern: the store cannot write, so tokens are refused: File too large/);
    expect((await ask(gate, '/', { headers: { cookie } })).status).toBe(200);

    limitFiles(gate, 'unlimited');
    await until(async () => (await mint.submit(gate, order, payment)).status === 200);
    for (const token of tokens) expect((await spend(gate, token)).status).toBe(200);
    expect((await spend(gate, tokens[0])).code).toBe('token-spent');
    expect((await gate.stop()).status).toBe(0);
  });

  test('does not keep the gate from stopping', async () => {
    const gate = await startGateCommand();
    const [token] = await mint.mintTokens(gate);
    limitFiles(gate, 0);
    expect((await spend(gate, token)).code).toBe('store-failed');
    expect((await gate.stop()).status).toBe(0);
  });
});

describe('a damaged store', () => {
  const ledger = {
    name: Buffer.from('key'),
    expires: 1_800_000_000,
    capacity: 1000,
    staysExpired: true,
  };
  const ids = Array.from({ length: 400 }, (_, n) => createHash('sha256').update(`${n}`).digest());

  const HEADER_MAGIC = Buffer.from(Uint32Array.of(0xbeefc0de).buffer);

  /** Overwrites the 4 KB around the last `mark`, which is its page or a part of it. */
  const spoil = (mark, byte) => (bytes) => {
    const start = bytes.lastIndexOf(mark) & ~4095;
    return bytes.fill(byte, start, start + 4096);
  };

  test.each([
    ['cut to nothing', (bytes) => bytes.subarray(0, 0)],
    ['cut within its header', (bytes) => bytes.subarray(0, 100)],
    ['cut in half', (bytes) => bytes.subarray(0, bytes.length / 2)],
    ['short of its last page', (bytes) => bytes.subarray(0, -4096)],
    ['overwritten whole', (bytes) => bytes.fill('Z')],
    ['overwritten after its header', (bytes) => bytes.fill('Z', 8192)],
    ['with one page zeroed', spoil(ids[200], 0)],
    ['with its second header zeroed', spoil(HEADER_MAGIC, 0)],
    ['with one page overwritten', spoil(ids[200], 'Z')],
  ])('%s stops the gate with a clear error, and is left as it is', async (_name, damage) => {
    const data = scratchFolder();
    const path = join(data, 'spent.mdb');
    const store = await openFile(path);
    await store.inspect();
    await Promise.all(ids.map((id) => store.record(ledger, id, 1)));
    await store.close();
    const damaged = damage(readFileSync(path));
    writeFileSync(path, damaged);

    const { status, stderr } = await postern(gateArguments({ site: await deadSite(), data }));
    expect(stderr).toMatch(/^postern: cannot use the store .*spent\.mdb: it is damaged \(.*\n$/);
    expect(status).toBe(1);
    expect(readFileSync(path).equals(damaged)).toBe(true);
  });

  test('that was deleted is made anew, with a warning', async () => {
    const gate = await startGate();
    await gate.stop();
    expect(gate.log).toEqual([]);
    rmSync(join(gate.data, 'spent.mdb'));
    const { log } = await startGate({ data: gate.data });
    expect(log).toEqual([expect.stringContaining('has lost records')]);
  });
});
