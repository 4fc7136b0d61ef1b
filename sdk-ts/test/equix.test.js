import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { gzipSync } from 'node:zlib';
import { solve, verify } from 'postern/equix';
import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { loadSolver } from '#sdk/equix/solver.js';
import { loadEquix } from '#sdk/equix/verifier.js';
import { failure, hex, publicVectors, root, seeded, unhex } from './support/fixtures.js';

const { Prover, Runtime, Solver } = await loadSolver();
const { Verdict, verifyProof } = await loadEquix();
const vectors = JSON.parse(
  readFileSync(new URL('wasm-core/equix/vectors/equix-vectors.json', root), 'utf8'),
);
const solvable = vectors.challenges.find(({ solutions }) => solutions?.length > 0);
const [challenge, solution] = [unhex(solvable.challenge), unhex(solvable.solutions[0])];

const RUNTIMES = ['Interpreted', 'Compiled'];

const completeSet = (vector) =>
  [...(vector.solutions ?? []), ...(vector.extra_solutions ?? [])].sort();
const listOf = (bytes, size) => (hex(bytes).match(new RegExp(`.{${2 * size}}`, 'g')) ?? []).sort();
const torPrefix = (vector) =>
  Buffer.concat([Buffer.from('Tor hs intro v1\0'), unhex(vector.blinded_id), unhex(vector.seed)]);

afterEach(() => vi.restoreAllMocks());

describe('postern/equix', () => {
  test('solve finds the complete set, and each solution verifies', async () => {
    for (const vector of vectors.challenges.filter(({ rejected }) => !rejected)) {
      const found = await solve(unhex(vector.challenge));
      expect(found.map(hex).sort(), vector.note).toEqual(completeSet(vector));
      for (const each of found) expect(await verify(unhex(vector.challenge), each)).toBe('ok');
    }
  });

  test('a rejected seed has no solutions', async () => {
    const seeds = vectors.challenges.filter(({ rejected }) => rejected);
    expect(seeds).not.toEqual([]);
    for (const seed of seeds) expect(await solve(unhex(seed.challenge))).toEqual([]);
  });

  test.each(['order', 'challenge', 'partial_sum', 'final_sum'])('verdict %s', async (result) => {
    const cases = vectors.invalid.filter((vector) => vector.result === result);
    expect(cases).not.toEqual([]);
    for (const each of cases) {
      expect(await verify(unhex(each.challenge), unhex(each.solution)), each.note).toBe(result);
    }
  });

  test('takes a Buffer, a view and an array from another realm', async () => {
    const view = Uint8Array.of(9, ...solution, 9).subarray(1, 17);
    const foreign = runInNewContext(`Uint8Array.of(${solution})`);
    for (const form of [Buffer.from(solution), view, foreign]) {
      expect(await verify(challenge, form)).toBe('ok');
    }
  });

  test.each([
    ['a string to solve', () => solve('abc'), 'challenge must be a Uint8Array'],
    ['nothing to solve', () => solve(), 'challenge must be a Uint8Array'],
    ['wider elements', () => verify(new Uint16Array(4), solution), 'challenge must be'],
    ['a plain array', () => verify(challenge, [...solution]), 'solution must be'],
    ['a short solution', () => verify(challenge, solution.subarray(1)), '16 bytes, not 15'],
  ])('refuses %s and stays usable', async (_, call, text) => {
    await expect(call()).rejects.toEqual(failure('invalid-argument', text));
    expect((await solve(challenge)).map(hex).sort()).toEqual(completeSet(solvable));
  });

  test('solve compiles its program, and verify never does', async () => {
    // The first finds out whether the engine has wide arithmetic.
    await solve(challenge);
    const compile = vi.spyOn(WebAssembly, 'Module');
    expect(await verify(challenge, solution)).toBe('ok');
    verifyProof(new Uint8Array(80), 1, new Uint8Array(32));
    expect(compile).not.toHaveBeenCalled();
    await solve(challenge);
    expect(compile).toHaveBeenCalledOnce();
  });
});

describe('the modules', () => {
  const bytes = (length) => new Uint8Array(length);

  test.each([
    ['a prefix is 80 bytes', () => verifyProof(bytes(79), 1, bytes(32))],
    ['a proof is 32 bytes', () => verifyProof(bytes(80), 1, bytes(33))],
    ['a nonce is 16 bytes', () => new Prover(Runtime.Interpreted, bytes(80), bytes(15), 1)],
  ])('says that %s, time after time, and stays usable', async (rule, call) => {
    for (let round = 0; round < 1000; round++) expect(call).toThrow(rule);
    expect(await verify(challenge, solution)).toBe('ok');
    expect(await solve(challenge)).toContainEqual(Uint8Array.from(solution));
  });

  test('the solver, which every newcomer downloads, is under 16 KB gzipped', () => {
    const file = readFileSync(new URL('dist/wasm-core/pkg/solver/solver_bg.wasm', root));
    expect(gzipSync(file).length).toBeLessThan(16_000);
  });

  test('the solver falls back for good once the host refuses to compile', () => {
    const compile = vi.spyOn(WebAssembly, 'Module').mockImplementation(function refuse() {
      throw new WebAssembly.CompileError('disallowed by the embedder');
    });
    const solver = new Solver(Runtime.Compiled);
    for (let round = 0; round < 2; round++) {
      expect(listOf(solver.solve(challenge), 16)).toEqual(completeSet(solvable));
    }
    expect(solver.runtime).toBe(Runtime.Interpreted);
    expect(compile).toHaveBeenCalledOnce();
  });

  test('an engine without wide arithmetic is asked for it once, and still compiles', () => {
    const { Module } = WebAssembly;
    const compile = vi.spyOn(WebAssembly, 'Module').mockImplementation(function pass(bytes) {
      return new Module(bytes);
    });
    compile.mockImplementationOnce(function refuse() {
      throw new WebAssembly.CompileError('invalid numeric opcode');
    });
    const solver = new Solver(Runtime.Wide);
    for (let round = 0; round < 2; round++) {
      expect(listOf(solver.solve(challenge), 16)).toEqual(completeSet(solvable));
    }
    expect(solver.runtime).toBe(Runtime.Compiled);
    expect(compile).toHaveBeenCalledTimes(3);
  });

  test('the solver takes its hashes from the code that it compiled', () => {
    const { Instance } = WebAssembly;
    const run = vi.fn();
    vi.spyOn(WebAssembly, 'Instance').mockImplementation(function leaveOutProgram(...args) {
      expect(new Instance(...args).exports.run).toBeTypeOf('function');
      return { exports: { run } };
    });
    const found = listOf(new Solver(Runtime.Compiled).solve(challenge), 16);
    expect(run).toHaveBeenCalled();
    expect(found).not.toContain(hex(solution));
  });

  test("verifyProof agrees with tor's public vectors", (context) => {
    const { verify_in_order: cases } = publicVectors('tor-pow-v1.json', context);
    const accepted = new Set();
    for (const each of cases) {
      const proof = each.nonce + each.solution;
      const verdict = verifyProof(torPrefix(each), each.effort, unhex(proof));
      expect(verdict !== Verdict.Effort, each.note).toBe(each.effort_test_passes);
      expect(verdict === Verdict.Ok && !accepted.has(proof), each.note).toBe(each.accept);
      if (verdict === Verdict.Ok) accepted.add(proof);
    }
    expect(accepted.size).toBeGreaterThan(0);
  });
});

describe.each(RUNTIMES)('runtime %s', (name) => {
  test('finds the complete set for every vector without changing runtime', () => {
    const compile = vi.spyOn(WebAssembly, 'Module');
    const solver = new Solver(Runtime[name]);
    for (const vector of vectors.challenges) {
      const found = listOf(solver.solve(unhex(vector.challenge)), 16);
      expect(found, vector.note).toEqual(completeSet(vector));
    }
    const programs = vectors.challenges.filter(({ rejected }) => !rejected).length;
    expect(compile).toHaveBeenCalledTimes(name === 'Interpreted' ? 0 : programs);
    expect(solver.runtime).toBe(Runtime[name]);
  });

  test("Prover stops where tor's public vectors stop", (context) => {
    for (const each of publicVectors('tor-pow-v1.json', context).solve) {
      const prefix = torPrefix(each);
      const prover = new Prover(Runtime[name], prefix, unhex(each.first_nonce), each.effort);
      let proofs = [];
      for (let step = 0; step < 200 && proofs.length === 0; step++) {
        proofs = listOf(prover.step(), 32);
      }
      prover.free();
      expect(proofs).toContain(each.nonce + each.solution);
      for (const proof of proofs) {
        expect(verifyProof(prefix, each.effort, unhex(proof))).toBe(Verdict.Ok);
      }
    }
  });
});

describe('against Arti', () => {
  const challenges = Array.from({ length: 40 }, (_, at) => seeded(`challenge ${at}`, 1 + 5 * at));
  const COLD_BUILD_MS = 600_000;
  let expected;

  beforeAll(async () => {
    const command = 'run --quiet --locked --example arti_oracle --'.split(' ');
    const { stdout } = await promisify(execFile)('cargo', [...command, ...challenges.map(hex)], {
      cwd: new URL('wasm-core/', root),
    });
    const lines = stdout.split('\n').slice(0, -1);
    expected = lines.map((line) => line.split(' ').filter(Boolean).sort());
  }, COLD_BUILD_MS);

  // Solvers may differ past eight solutions or on a full bucket. These challenges have neither.
  test.each(RUNTIMES)('%s finds the same solutions for seeded challenges', (name) => {
    const solver = new Solver(Runtime[name]);
    expect(challenges.map((each) => listOf(solver.solve(each), 16))).toEqual(expected);
    expect(expected.flat().length).toBeGreaterThan(challenges.length);
  });
});
