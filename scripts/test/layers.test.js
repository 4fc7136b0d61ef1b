import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { crateViolations } from '../checks/crates.js';

import { root } from '../lib/paths.js';
import { scratch } from './scratch.js';

describe("Biome's rules on imports", () => {
  const config = Object.fromEntries(
    ['biome.json', 'scripts/checks/import-types.grit'].map((file) => [
      file,
      readFileSync(join(root, file), 'utf8'),
    ]),
  );

  /** The rules that these files break, each with its file. */
  function broken(files) {
    const cwd = scratch({ ...config, '.gitignore': '', 'package.json': '{}', ...files });
    const biome = join(root, 'node_modules/.bin/biome');
    const options = ['lint', '--vcs-enabled=false', '--reporter=github', '--max-diagnostics=none'];
    const { stdout } = spawnSync(biome, options, { cwd, encoding: 'utf8' });
    const errors = stdout.matchAll(/^::error title=(?:lint\/\w+\/)?(\w+),file=([^,]+)/gm);
    return Array.from(
      errors,
      ([, rule, file]) => `${relative(cwd, resolve(cwd, file))} ${rule}`,
    ).sort();
  }

  const programs = ['gate', 'directory', 'relay', 'proxy'];
  const FORBIDDEN = [
    ['sdk-ts/a.ts', "import '../service-node/x.js';"],
    ['sdk-ts/b.ts', "import type {\n  X,\n} from '../extension/x.js';\nexport type Y = X;"],
    ['sdk-ts/deep/a.ts', 'export * from "../../e2e/x.js";'],
    ['sdk-ts/c.ts', "import '../bench/x.js';"],
    ['sdk-ts/d.ts', "await import(/* lazy */ '../scripts/x.js');"],
    ['sdk-ts/test/a.js', "import '#service/x.js';"],
    ['sdk-ts/test/b.js', "import '#sdk/../service-node/x.js';"],
    ['sdk-ts/test/c.js', "import '../../dist/service-node/x.js';"],
    ['extension/a.ts', "import '../wasm-core/pkg/equix/equix.js';"],
    ['extension/b.ts', "import '#service/x.js';"],
    ['wasm-core/a.js', "import '#sdk/x.js';"],
    ['wasm-core/b.js', "import '#platform';"],
    ['wasm-core/c.js', "import 'postern';"],
    ['wasm-core/d.js', "import 'postern/equix';"],
    ['sdk-ts/e.ts', "import 'postern/service';"],
    ['service-node/relay/a.ts', "import 'postern/service';"],
    ['service-node/cli/a.ts', "import '../../extension/x.js';"],
    ['service-node/gate/http/a.ts', "import '../../cli/x.js';"],
    ['service-node/gate/b.ts', "import '#service/relay/x.js';"],
    ...[...programs, 'common', 'tor'].flatMap((from) =>
      [...programs, 'demo']
        .filter((to) => to !== from)
        .map((to) => [`service-node/${from}/to-${to}.ts`, `import '../${to}/deep/x.js';`]),
    ),
  ];
  const ALLOWED = [
    ['sdk-ts/ok.ts', "import '../wasm-core/pkg/equix/equix.js'; import '#platform';"],
    ['extension/ok.ts', "import '../sdk-ts/x.js'; import 'postern';"],
    ['service-node/gate/ok.ts', "import '../../sdk-ts/relay/x.js'; import '../tor/x.js';"],
    ['service-node/relay/ok.ts', "import '../common/x.js'; import '../../wasm-core/x.js';"],
    ['service-node/cli/ok.ts', "import '../gate/x.js'; import '../relay/x.js';"],
    ['e2e/ok.js', "import '#service/x.js'; import '../bench/x.js';"],
    ['bench/ok.ts', "import '../e2e/x.js'; import '../wasm-core/x.js';"],
  ];

  test('a folder imports only what it may', () => {
    expect(broken(Object.fromEntries([...FORBIDDEN, ...ALLOWED]))).toEqual(
      FORBIDDEN.map(([file]) => `${file} noRestrictedImports`).sort(),
    );
  });

  test('neither require nor an inline type can get past them', () => {
    const files = {
      'sdk-ts/a.js': "require('../service-node/x.js');",
      'sdk-ts/b.ts': "export type B = import('../service-node/x.js').X;",
    };
    expect(broken(files)).toEqual(['sdk-ts/a.js noCommonJs', 'sdk-ts/b.ts plugin']);
  });

  test('no import runs in a circle, even of types or by a late import', () => {
    const files = {
      'sdk-ts/a.ts': "import type { B } from './b.js';\nexport type A = B;",
      'sdk-ts/b.ts': "export type B = 1;\nawait import('./a.js');",
    };
    expect(broken(files)).toEqual(['sdk-ts/a.ts noImportCycles', 'sdk-ts/b.ts noImportCycles']);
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
