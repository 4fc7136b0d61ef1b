import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { crateViolations } from '../checks/crates.js';
import { importViolations } from '../checks/imports.js';
import { root } from '../lib/paths.js';
import { scratch } from './scratch.js';

describe('imports between folders', () => {
  const manifest = readFileSync(join(root, 'package.json'), 'utf8');
  const check = (file, source) =>
    importViolations(scratch({ 'package.json': manifest, [file]: source }));

  test.each([
    ['sdk-ts/a.ts', "import { x } from '../service-node/x.js';", 'service-node'],
    ['sdk-ts/a.ts', "import type {\n  X,\n} from '../extension/x.js';", 'extension'],
    ['sdk-ts/deep/a.ts', 'export * from "../../e2e/x.js";', 'e2e'],
    ['sdk-ts/a.ts', "import '../bench/x.js';", 'bench'],
    ['sdk-ts/a.ts', "await import(/* lazy */ '../scripts/x.js');", 'scripts'],
    ['sdk-ts/a.cjs', "require('./deep/../../service-node/x.js');", 'service-node'],
    [
      'sdk-ts/a.ts',
      "new Worker(new URL('../service-node/x.js', import.meta.url));",
      'service-node',
    ],
    ['sdk-ts/a.ts', '/// <reference path="../service-node/x.d.ts" />', 'service-node'],
    ['sdk-ts/test/a.js', "import { x } from '#service/x.js';", 'service-node'],
    ['sdk-ts/test/a.js', "import { x } from '#sdk/../service-node/x.js';", 'service-node'],
    ['sdk-ts/test/a.js', "import { x } from '../../dist/service-node/x.js';", 'service-node'],
    ['extension/a.ts', "import init from '../wasm-core/pkg/equix/equix.js';", 'wasm-core'],
    ['extension/a.ts', "import { x } from '#service/x.js';", 'service-node'],
    ['service-node/a.ts', "import { x } from '../extension/x.js';", 'extension'],
    ['wasm-core/a.js', "import { x } from '#sdk/x.js';", 'sdk-ts'],
    ['wasm-core/a.js', "import { x } from '#platform';", 'sdk-ts'],
    ['wasm-core/a.js', "import { x } from 'postern';", 'sdk-ts'],
    ['wasm-core/a.js', "import { x } from 'postern/equix';", 'sdk-ts'],
  ])('%s may not have %j', (file, source, reached) => {
    expect(check(file, source)).toEqual([expect.stringContaining(`may not import ${reached} `)]);
  });

  test.each([
    ['sdk-ts/a.ts', "import init from '../wasm-core/pkg/equix/equix.js'; import '#platform';"],
    ['sdk-ts/a.ts', "import './service-node/x.js'; import 'postern-other'; import 'node:fs';"],
    ['extension/a.ts', "import '../sdk-ts/x.js'; import 'postern';"],
    [
      'service-node/a.ts',
      "import '#sdk/x.js'; import '../wasm-core/x.js'; import '#service/x.js';",
    ],
    ['e2e/a.js', "import '#service/x.js'; import '../bench/x.js';"],
    ['bench/a.ts', "import '../e2e/x.js'; import '../wasm-core/x.js';"],
  ])('%s may have %j', (file, source) => {
    expect(check(file, source)).toEqual([]);
  });

  test('a violation names its file and line', () => {
    expect(check('sdk-ts/a.ts', "\n\nimport '#service/x.js';")).toEqual([
      'sdk-ts/a.ts:3: sdk-ts may not import service-node (#service/x.js)',
    ]);
  });
});

describe('crates', () => {
  const crate = (folder, name, rest = '') => ({
    [`${folder}/Cargo.toml`]: `[package]\nname = "${name}"\nedition = "2021"\n${rest}`,
    [`${folder}/src/lib.rs`]: '',
  });

  // The crates under vendor/ are not members, so they stand in for those of a registry.
  function check(dependencies) {
    const folder = scratch({
      ...crate('core', 'ours', `[workspace]\nexclude = ["vendor"]\n${dependencies}`),
      ...crate('core/vendor/equix', 'equix'),
      ...crate('core/vendor/hashx', 'hashx'),
      ...crate('core/vendor/pow', 'pow', '[dependencies]\nhashx.path = "../hashx"'),
      ...crate('elsewhere', 'elsewhere'),
    });
    const cwd = join(folder, 'core');
    execFileSync('cargo', ['generate-lockfile', '--offline', '--quiet'], { cwd });
    return crateViolations(cwd);
  }

  test.each([
    ['[dependencies]\nequix.path = "vendor/equix"', /^equix .*LGPL/],
    ['[build-dependencies]\nhashx.path = "vendor/hashx"', /^hashx .*LGPL/],
    ['[dependencies]\nother = { package = "equix", path = "vendor/equix" }', /^equix .*LGPL/],
    ['[dependencies]\nequix = { path = "vendor/equix", optional = true }', /^equix .*LGPL/],
    ['[target.wasm32-unknown-unknown.dependencies]\nequix.path = "vendor/equix"', /^equix .*LGPL/],
    ['[dependencies]\npow.path = "vendor/pow"', /^hashx .*LGPL/],
    ['[dependencies]\nelsewhere.path = "../elsewhere"', /^elsewhere .*outside the workspace/],
    ['[dev-dependencies]\nelsewhere.path = "../elsewhere"', /^elsewhere .*outside the workspace/],
  ])('refuses %j', (dependencies, violation) => {
    expect(check(dependencies)).toEqual([expect.stringMatching(violation)]);
  });

  test("Arti's crates may serve tests", () => {
    const both = '[dev-dependencies]\nequix.path = "vendor/equix"\npow.path = "vendor/pow"';
    expect(check(both)).toEqual([]);
  });
});
