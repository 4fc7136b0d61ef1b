// @module-tag slow

/** The add-on gives the bytes that WebAssembly gives, and a server does without it. */

import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { p384_oprf } from '@noble/curves/nist.js';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadQueries } from '#sdk/lookup/lattice/retrieve.js';
import * as issuer from '../../../dist/wasm-core/pkg/issuer/issuer.js';
import { Query } from '../../../dist/wasm-core/pkg/query/query.js';
import * as table from '../../../dist/wasm-core/pkg/table/table.js';
import { hex, publicVectors, root, seeded, unhex } from '../../../sdk-ts/test/support/fixtures.js';
import { onion, VECTORS } from '../support/directory.js';
import { scratchFolder } from '../support/folder.js';

const ADDON = `wasm-core/addon/${process.platform}-${process.arch}.node`;
const isBuilt = existsSync(new URL(ADDON, root));
/** Not from dist, which lacks it when the suite runs without it. */
const requireAddon = () => createRequire(root)(`./${ADDON}`);

for (const [name, module] of Object.entries({ issuer, table })) {
  const file = new URL(`dist/wasm-core/pkg/${name}/${name}_bg.wasm`, root);
  module.initSync({ module: readFileSync(file) });
}
await loadQueries();

/** What a call gives, or the message that it throws. */
function outcome(call) {
  try {
    const value = call();
    return value instanceof Uint8Array ? hex(value) : value;
  } catch ({ message }) {
    return { message };
  }
}

describe.skipIf(!isBuilt).each([
  ['Ristretto255', ristretto255_oprf.voprf, 'ristretto255-sha512', 32],
  ['P384', p384_oprf.voprf, 'p384-sha384', 49],
])('both builds of a %s key', (suite, noble, file, size) => {
  const keysFrom = (seed) =>
    [issuer, requireAddon()].map(({ SecretKey, Suite }) => new SecretKey(Suite[suite], seed));
  const nobleKey = (seed) => noble.deriveKeyPair(seed, Buffer.from('PrivacyPass')).secretKey;
  function agreed(keys, call) {
    const [first, second] = keys.map((key) => outcome(() => call(key)));
    expect(second).toEqual(first);
    return first;
  }

  test("agree on RFC 9497's seeds, elements and inputs", (context) => {
    const published = publicVectors(`privacy-pass/rfc9497-voprf-${file}.json`, context);
    const seed = unhex(published.seed);
    const keys = keysFrom(seed);
    expect(published.vectors).toHaveLength(3);
    for (const { Batch, BlindedElement, Input } of published.vectors) {
      const blinded = unhex(BlindedElement.replaceAll(',', ''));
      const evaluation = agreed(keys, (key) => key.evaluate(blinded, seeded('proof', 32)));
      expect(evaluation.slice(0, 2 * size * Batch)).toHaveLength(2 * blinded.length);
      for (const input of Input.split(',').map(unhex)) {
        const output = noble.evaluate(nobleKey(seed), input);
        expect(agreed(keys, (key) => key.check(input, output))).toBe(true);
      }
    }
  });

  test('agree on seeded inputs, honest and damaged', () => {
    const bytes = (length) => fc.uint8Array({ minLength: length, maxLength: length });
    const inputs = fc.array(fc.uint8Array({ maxLength: 200 }), { minLength: 1, maxLength: 3 });
    const damaged = (whole, at) => whole.with(at % whole.length, whole[at % whole.length] ^ 1);
    const property = fc.property(
      bytes(32),
      bytes(32),
      inputs,
      fc.nat(),
      (seed, entropy, all, at) => {
        const keys = keysFrom(seed);
        expect(agreed(keys, (key) => key.publicKey())).toHaveLength(2 * size);
        const blind = (input) => noble.blind(input, (length) => seeded(hex(seed), length)).blinded;
        const blinded = Uint8Array.from(Buffer.concat(all.map(blind)));
        expect(agreed(keys, (key) => key.evaluate(blinded, entropy))).toMatch(/^[0-9a-f]+$/);
        for (const wrong of [damaged(blinded, at), blinded.subarray(1), new Uint8Array()]) {
          agreed(keys, (key) => key.evaluate(wrong, entropy));
        }
        const output = noble.evaluate(nobleKey(seed), all[0]);
        const checks = [output, damaged(output, at), output.subarray(1)].map((authenticator) =>
          agreed(keys, (key) => key.check(all[0], authenticator)),
        );
        expect(checks).toEqual([true, false, false]);
      },
    );
    fc.assert(property, { seed: 19, numRuns: suite === 'P384' ? 6 : 40 });
  });
});

test.skipIf(!isBuilt)('every kernel answers as WebAssembly does, through an update', () => {
  const segments = 2;
  const addon = requireAddon();
  const keyOf = (number) => seeded(`key ${number}`, 32);
  const packed = VECTORS.map(({ text }) => onion.Descriptor.fromText(text, 0).packed());
  // Few rows in the second segment and many in the first, since the two are computed differently.
  const values = [
    ...packed.map((bytes) => bytes.slice(0, segments * 2816 - 34)),
    ...Array.from({ length: 200 }, (_, at) => seeded(`value ${at}`, 13 * at)),
  ];
  const changes = [
    [7, seeded('changed', 100)],
    [8, undefined],
  ];
  const asked = [0, 7, 8, 205, 999];

  function transcriptOf(empty) {
    for (const [number, value] of values.entries()) empty.stage(keyOf(number), value);
    const first = empty.laidOut(seeded('layout', 32));
    for (const [number, value] of changes) first.stage(keyOf(number), value);
    const second = first.updated();
    const queries = asked.map((it) => new Query(second.layout(), keyOf(it), seeded(`${it}`, 32)));
    const requests = queries.map((query) => query.request());
    const { length } = requests[0];
    requests.push(new Uint8Array(length).fill(0xff), new Uint8Array(length - 1));
    const [before, after] = [first, second].map((it) => it.answer(requests));
    for (const it of [empty, first, second]) it.free();
    const found = queries.map((query, at) => query.finish(segments, after[at]));
    expect(found).toEqual([values[0], changes[0][1], undefined, values[205], undefined]);
    expect(after.slice(-2).map((it) => it.length)).toEqual([0, 0]);
    return hex(seeded(Buffer.concat([...before, ...after]), 32));
  }

  const expected = transcriptOf(new table.Table(segments, values.length));
  expect(addon.kernels()).not.toEqual([]);
  for (const kernel of addon.kernels()) {
    expect(transcriptOf(new addon.Table(segments, values.length, kernel)), kernel).toBe(expected);
  }
});

describe('the build in use', () => {
  /** `addon` makes the file, in a copy of the loader's folders. */
  function engineWith(addon, POSTERN_WASM_ONLY = '') {
    const copy = scratchFolder();
    const loader = join(copy, 'service-node/common/native.mjs');
    cpSync(new URL('dist/service-node/common/native.js', root), loader);
    mkdirSync(join(copy, 'wasm-core/addon'), { recursive: true });
    addon(join(copy, ADDON));
    const script = `import(process.argv[1]).then((it) => console.log(it.describeEngine(it.engineInUse())))`;
    const env = { ...process.env, POSTERN_WASM_ONLY };
    return `${execFileSync(process.execPath, ['-e', script, loader], { env })}`.trim();
  }
  const real = (path) => cpSync(new URL(ADDON, root), path);

  test.skipIf(!isBuilt)('is native where the add-on loads, unless that is turned off', () => {
    expect(engineWith(real)).toBe(`native (${requireAddon().kernels().at(-1)})`);
    expect(engineWith(real, '1')).toBe('WebAssembly (POSTERN_WASM_ONLY is set)');
  });

  test('is WebAssembly where the add-on is missing or cannot be loaded', () => {
    expect(engineWith(() => {})).toMatch(/^WebAssembly \(there is no add-on for \w+ \w+\)$/);
    const broken = (path) => writeFileSync(path, 'not a library');
    expect(engineWith(broken)).toBe('WebAssembly (this system cannot load the add-on)');
    // Any large library will do, and this one is there even without the add-on.
    const library = readFileSync(
      new URL(`node_modules/@lmdb/lmdb-linux-${process.arch}/node.napi.glibc.node`, root),
    );
    for (const length of [40, 4096, library.length >> 1]) {
      const cut = (path) => writeFileSync(path, library.subarray(0, length));
      expect(engineWith(cut)).toBe('WebAssembly (this system cannot load the add-on)');
    }
  });
});
