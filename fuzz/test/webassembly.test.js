// @module-tag slow

/** No argument traps a built module, or spoils the answers that the same instance gives later. */

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requireAddon } from '#service/common/native.js';
import { testRoot } from '../../service-node/test/support/quotes.js';
import { mutantsOf } from '../mutants.js';
import { vector } from '../vector.js';
import { hornetCalls } from './hornet-calls.js';

const packages = new URL('../../dist/wasm-core/pkg/', import.meta.url);
const modules = {};
for (const name of readdirSync(packages)) {
  modules[name] = await import(new URL(`${name}/${name}.js`, packages).href);
  modules[name].initSync({ module: readFileSync(new URL(`${name}/${name}_bg.wasm`, packages)) });
}
const { attest, equix, issuer, onion, query, shares, table, wallet } = modules;
const { Prover, Runtime, Solver } = modules.solver;

const filled = (length, byte = 7) => new Uint8Array(length).fill(byte);
const [ENTROPY, KEY, INPUT] = [32, 32, 98].map((length) => filled(length));
/** One that has a solution for the first nonce. */
const PREFIX = filled(80, 1);
const { address, period, minutes, now } = vector;

const solver = new Solver(Runtime.Compiled);
const solution = solver.solve(KEY).slice(0, 16);
const prover = new Prover(Runtime.Compiled, PREFIX, filled(16), 1);
const proof = prover.step().slice(0, 32);

const secretKey = new issuer.SecretKey(issuer.Suite.Ristretto255, ENTROPY);
const batch = () => new wallet.BlindedBatch(INPUT, ENTROPY);
const evaluation = secretKey.evaluate(batch().elements(), ENTROPY);
const authenticator = batch().finalize(secretKey.publicKey(), evaluation);

const service = new onion.Service(address, period, minutes);
const descriptor = onion.Descriptor.fromText(vector.text, now);
const identity = new onion.Identity(vector.secret);
const signer = identity.certify(period, minutes);
const signedList = onion.Commitments.sign(service, signer, filled(64));
const list = new onion.Commitments(signedList, now);

function oneRecordIn({ Table }) {
  const empty = new Table(1, 1);
  empty.stage(KEY, INPUT);
  return empty.updated();
}
const rows = oneRecordIn(table);
const asking = () => new query.Query(rows.layout(), KEY, ENTROPY);
const [response] = rows.answer([asking().request()]);

const index = shares.Index.build(ENTROPY, 32, KEY);
const shared = new shares.Table();
shared.hold(1, KEY);
const slots = index.arrange(KEY, Uint32Array.of(1));
const queries = index.split(KEY, 3, 1, ENTROPY);
const answers = queries.map((bytes) => shared.answer(slots, 32, bytes));

const root = testRoot(now);
const quote = root.quote({ measurement: '07'.repeat(32), reportData: filled(64) });
const anchor = Buffer.from(root.collateral.tcb_info_issuer_chain.split('-----').at(-3), 'base64');
const envelope = new attest.Envelope(KEY, 1, 'lookup', KEY, ENTROPY);

/** Every export that takes arguments: a call of it, honest arguments, and the right answer. */
const CALLS = {
  hornet: hornetCalls(modules.hornet, now),
  attest: {
    verifyQuote: [
      (...args) => attest.verifyQuote(...args).measurement,
      [quote, JSON.stringify(root.collateral), anchor, now],
      KEY,
    ],
    binding: [(...args) => attest.binding(...args).length, [KEY, 1], 64],
    Envelope: [
      (...args) => new attest.Envelope(...args).request(),
      [KEY, 1, 'lookup', KEY, ENTROPY],
      envelope.request(),
    ],
    'Envelope.open': [(reply) => envelope.open(reply), [filled(72)], undefined],
  },
  shares: {
    Index: [(bytes) => new shares.Index(bytes).width(), [index.bytes()], 32],
    'Index.build': [
      (...args) => shares.Index.build(...args).bytes(),
      [ENTROPY, 32, KEY],
      index.bytes(),
    ],
    'Index.arrange': [(...args) => index.arrange(...args), [KEY, Uint8Array.of(1)], slots],
    'Index.split': [(...args) => index.split(...args), [KEY, 3, 1, ENTROPY], queries],
    decode: [
      (first, ...args) => shares.decode(answers.with(0, first), ...args)[0]?.slice(1),
      [answers[0], 1, 32],
      KEY,
    ],
    'Table.hold': [
      (...args) => shared.hold(...args) ?? shared.answer(slots, 32, queries[0]),
      [1, KEY],
      answers[0],
    ],
    'Table.release': [(number) => shared.release(number), [2], undefined],
    'Table.answer': [
      (...args) => shared.answer(...args),
      [Uint8Array.from(slots), 32, queries[0]],
      answers[0],
    ],
  },
  equix: {
    verify: [equix.verify, [KEY, solution], equix.Verdict.Ok],
    verifyProof: [equix.verifyProof, [PREFIX, 1, proof], equix.Verdict.Ok],
  },
  solver: {
    Solver: [(runtime) => new Solver(runtime).runtime, [1], 1],
    'Solver.solve': [(challenge) => solver.solve(challenge).slice(0, 16), [KEY], solution],
    Prover: [
      (...args) => new Prover(...args).step().slice(0, 32),
      [Runtime.Compiled, PREFIX, filled(16), 1],
      proof,
    ],
  },
  issuer: issuerCalls(issuer),
  wallet: {
    BlindedBatch: [
      (...args) => new wallet.BlindedBatch(...args).elements(),
      [INPUT, ENTROPY],
      batch().elements(),
    ],
    'BlindedBatch.finalize': [
      (...args) => secretKey.check(INPUT, batch().finalize(...args)),
      [secretKey.publicKey(), evaluation],
      true,
    ],
  },
  onion: {
    parseAddress: [onion.parseAddress, [`http://${address}/`], address],
    periodAt: [onion.periodAt, [now, minutes], period],
    periodStart: [onion.periodStart, [period, minutes], period * 86_400 + 43_200],
    Service: [
      (...args) => new onion.Service(...args).blindedKey(),
      [address, period, minutes],
      Uint8Array.from(vector.blindedKey),
    ],
    'Descriptor.fromText': [
      (...args) => onion.Descriptor.fromText(...args).text(),
      [vector.text, now],
      vector.text,
    ],
    'Descriptor.fromPacked': [
      (...args) => onion.Descriptor.fromPacked(...args).text(),
      [descriptor.packed(), now],
      vector.text,
    ],
    'Descriptor.open': [
      (...args) => JSON.parse(descriptor.open(service, ...args)).introductionPoints.length,
      [KEY, now],
      3,
    ],
    Identity: [(secret) => new onion.Identity(secret).address(), [vector.secret], address],
    'Identity.certify': [(...args) => identity.certify(...args), [period, minutes], signer],
    Commitments: [
      (...args) => new onion.Commitments(...args).open(service),
      [signedList, now],
      filled(64),
    ],
    'Commitments.sign': [
      (...args) => onion.Commitments.sign(service, ...args),
      [signer, filled(64)],
      signedList,
    ],
    'Commitments.open': [
      (...args) => list.open(new onion.Service(address, ...args)),
      [period, minutes],
      filled(64),
    ],
    'Commitments.continues': [
      (bytes) => list.continues(new onion.Commitments(bytes, now)),
      [signedList],
      true,
    ],
  },
  query: {
    Query: [
      (...args) => new query.Query(...args).finish(1, response),
      [rows.layout(), KEY, ENTROPY],
      INPUT,
    ],
    'Query.finish': [(...args) => asking().finish(...args), [1, response], INPUT],
  },
  table: tableCalls(table),
};

function issuerCalls({ SecretKey, Suite }) {
  const key = new SecretKey(Suite.Ristretto255, ENTROPY);
  return {
    SecretKey: [
      (...args) => new SecretKey(...args).publicKey(),
      [Suite.Ristretto255, ENTROPY],
      secretKey.publicKey(),
    ],
    'SecretKey.evaluate': [
      (...args) => key.evaluate(...args),
      [batch().elements(), ENTROPY],
      evaluation,
    ],
    'SecretKey.check': [(...args) => key.check(...args), [INPUT, authenticator], true],
  };
}

function tableCalls({ Table }) {
  const held = oneRecordIn({ Table });
  const found = (responses) => asking().finish(1, responses.at(-1));
  return {
    Table: [(keys) => new Table(1, keys).layout().length, [1], 20],
    'Table.claim': [(number) => Table.claim(number).holds(KEY), [held.offer()], true],
    'Table.holds': [(key) => held.holds(key), [KEY], true],
    'Table.stage': [
      (key, value) => {
        held.stage(key, value);
        // An update is slow, so the answer after the honest call vouches for those before it.
        if (key !== KEY || value !== INPUT) return undefined;
        return found(held.updated().answer([asking().request()]));
      },
      [KEY, INPUT],
      INPUT,
    ],
    'Table.laidOut': [(entropy) => held.laidOut(entropy).holds(KEY), [ENTROPY], true],
    'Table.answer': [
      (bytes) => found(held.answer([bytes, asking().request()])),
      [asking().request()],
      INPUT,
    ],
  };
}

/** These load a module or start its threads. */
const SET_UP = ['default', 'initSync', 'shareWork', 'help'];
/** More than 65,535 of any item. */
const HUGE = filled(2 ** 23, 0xff);

function hostileLike(honest) {
  if (typeof honest === 'number') return [-1, 0, 0.5, 2 ** 31, 2 ** 53, Infinity, NaN];
  const { length } = honest;
  const mutants = fc.sample(mutantsOf([honest]), { seed: 1, numRuns: 6 });
  const all = [...[0, length - 1, length + 1].map((it) => filled(it)), HUGE, ...mutants];
  all.push(filled(length, 0), filled(length, 0xff));
  if (typeof honest !== 'string') return all;
  return ['\ud800', ...all.map((bytes) => Buffer.from(bytes).toString('latin1'))];
}

function errorOf(call) {
  try {
    call();
  } catch (error) {
    return error;
  }
}

function tryHostile([call, honest, answer]) {
  for (const [position, argument] of honest.entries()) {
    for (const hostile of hostileLike(argument)) {
      const error = errorOf(() => call(...honest.with(position, hostile)));
      expect(error?.name ?? 'none').toMatch(/^(none|Error|Invalid|Expired|\w+ClientKey)$/);
    }
    expect(call(...honest)).toEqual(answer);
  }
}

function exportsWithArguments(module) {
  const functions = Object.entries(module).flatMap(([name, value]) => {
    if (typeof value !== 'function' || SET_UP.includes(name)) return [];
    const members = [value, value.prototype].flatMap((owner) =>
      Object.entries(Object.getOwnPropertyDescriptors(owner)),
    );
    const methods = members.filter(([key]) => !/^(constructor$|__)/.test(key));
    return [[name, value], ...methods.map(([key, it]) => [`${name}.${key}`, it.value])];
  });
  return functions
    .filter(([, it]) => typeof it === 'function' && it.length > 0)
    .map(([name]) => name);
}

describe.each(Object.keys(modules))('%s', (name) => {
  test('has a row for every export that takes arguments', () => {
    expect(Object.keys(CALLS[name]).sort()).toEqual(exportsWithArguments(modules[name]).sort());
  });

  test.each(Object.entries(CALLS[name]))('%s', (_, row) => tryHostile(row));
});

const addon = new URL(`../addon/${process.platform}-${process.arch}.node`, packages);
test.skipIf(!existsSync(addon))('the add-on takes the same arguments', () => {
  const calls = { ...issuerCalls(requireAddon()), ...tableCalls(requireAddon()) };
  for (const row of Object.values(calls)) tryHostile(row);
});

// An exception that is thrown through Rust's frames leaves them on the module's stack of 1 MiB.
test('refusals do not add up to a stack overflow', () => {
  for (let count = 0; count < 20_000; count++) {
    if (errorOf(() => onion.parseAddress('')).name !== 'Error') expect.unreachable();
  }
  expect(onion.parseAddress(address)).toBe(address);
});
