import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { wasmModules } from '../build/wasm-modules.js';
import { scratch } from './scratch.js';

const uses = (name) => `${name} = { path = "../../crates/${name}" }\n`;

const crate = (folder, dependencies = '') => ({
  [`${folder}/Cargo.toml`]: `[package]\nname = "${folder.split('/')[1]}"\n${dependencies}`,
  [`${folder}/src/lib.rs`]: '',
});

/** The module `near` uses `base` directly, and `far` uses it through `middle`. */
const workspace = () =>
  scratch({
    'Cargo.toml': '[workspace]\nmembers = ["crates/*", "facades/*"]\n',
    'Cargo.lock': '',
    'crates/base/tests/cases.rs': '',
    ...crate('crates/base'),
    ...crate('crates/helper'),
    ...crate('crates/middle', `[dependencies]\n${uses('base')}`),
    ...crate('facades/alone', `[dev-dependencies]\n${uses('helper')}`),
    ...crate('facades/far', `[dependencies]\n${uses('middle')}`),
    ...crate('facades/near', `[dependencies]\n${uses('base')}`),
  });

const changed = (before, after) =>
  after
    .filter(({ inputs }, at) => inputs !== before[at].inputs)
    .map(({ name }) => name)
    .sort();

test.each([
  ['facades/near/src/lib.rs', ['near']],
  ['crates/middle/src/lib.rs', ['far']],
  ['crates/middle/Cargo.toml', ['far']],
  ['crates/base/src/lib.rs', ['far', 'near']],
  ['crates/base/src/new.rs', ['far', 'near']],
  ['crates/base/tests/cases.rs', []],
  ['crates/helper/src/lib.rs', []],
  ['Cargo.toml', ['alone', 'far', 'near']],
  ['Cargo.lock', ['alone', 'far', 'near']],
])('an edit to %s rebuilds %j', (file, expected) => {
  const folder = workspace();
  const before = wasmModules(folder, 'tools');
  appendFileSync(join(folder, file), '\n');
  expect(changed(before, wasmModules(folder, 'tools'))).toEqual(expected);
});

test('other tools or flags rebuild every module', () => {
  const folder = workspace();
  const [before, after] = ['old', 'new'].map((tools) => wasmModules(folder, tools));
  expect(changed(before, after)).toEqual(['alone', 'far', 'near']);
});
