import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { bindgenCrate } from '../lib/cargo.js';
import { wasmCore } from '../lib/paths.js';
import { withoutStarting } from '../setup/apt.js';
import { installOnce, isInstalled } from '../setup/cache.js';
import { matchesLock } from '../setup/npm.js';
import { moduleLiteral, scratch } from './scratch.js';

function runModule(source, env) {
  const options = { env, encoding: 'utf8' };
  return spawnSync(process.execPath, ['--input-type=module', '--eval', source], options);
}

describe('npm packages', () => {
  const a = { version: '1.0.0', integrity: 'sha512-a' };
  const locked = { '': {}, a, binary: { version: '1.0.0', optional: true } };

  test("match the lock file without other platforms' binaries", () => {
    expect(matchesLock({ a }, locked)).toBe(true);
  });

  test.each([
    ['missing', {}],
    ['of another version', { a: { ...a, version: '1.0.1' } }],
    ['of other content', { a: { ...a, integrity: 'sha512-b' } }],
    ['no longer wanted', { a, b: a }],
  ])('do not match when one is %s', (_, installed) => {
    expect(matchesLock(installed, locked)).toBe(false);
  });
});

describe('the tool cache', () => {
  test('installs a tool once', async () => {
    const tool = join(scratch(), 'cache/tool');
    const install = vi.fn(async () => mkdirSync(tool));
    await installOnce(tool, install);
    await installOnce(tool, install);
    expect(install).toHaveBeenCalledOnce();
  });

  test('keeps nothing of a failed install', async () => {
    const cache = scratch();
    const failing = installOnce(join(cache, 'tool'), async () => {
      mkdirSync(join(cache, 'tool'));
      throw new Error('no network');
    });
    await expect(failing).rejects.toThrow('no network');
    expect(readdirSync(cache)).toEqual([]);
  });

  test('starts afresh after a killed install', async () => {
    const tool = join(scratch(), 'tool');
    const killed = runModule(
      `import { mkdirSync } from 'node:fs';
       import { installOnce } from ${moduleLiteral('setup/cache.js')};
       await installOnce(process.env.TOOL, async () => {
         mkdirSync(process.env.TOOL + '/half', { recursive: true });
         process.kill(process.pid, 'SIGKILL');
       });`,
      { TOOL: tool },
    );
    expect(killed.signal).toBe('SIGKILL');
    expect(readdirSync(tool)).toEqual(['half']);
    expect(isInstalled(tool)).toBe(false);

    await installOnce(tool, async () => mkdirSync(join(tool, 'whole'), { recursive: true }));
    expect(readdirSync(tool)).toEqual(['whole']);
    expect(isInstalled(tool)).toBe(true);
  });
});

describe('an application for the tests', () => {
  function setUpWith(install, env) {
    return runModule(
      `import { mkdirSync, writeFileSync } from 'node:fs';
       import { isOnPath, run } from ${moduleLiteral('lib/programs.js')};
       import { script } from ${moduleLiteral('lib/script.js')};
       import { setUpPackage } from ${moduleLiteral('setup/applications.js')};
       await script(async () => {
         await setUpPackage('wiki-1', ['wiki'], async (folder) => { ${install} });
         console.log(['wiki', 'python'].filter(isOnPath).join());
       });`,
      { PATH: scratch(), POSTERN_CACHE: scratch(), ...env },
    );
  }

  test('goes on PATH without the programs that came with it', () => {
    const { stdout } = setUpWith(`mkdirSync(folder + '/bin', { recursive: true });
      for (const name of ['wiki', 'python']) writeFileSync(folder + '/bin/' + name, '', { mode: 0o755 });`);
    expect(stdout).toBe('wiki\n');
  });

  test.each([
    [{}, 0, /could not install wiki-1 \(cannot run installer.*skipped/],
    [{ CI: 'true' }, 1, /under CI wiki-1 must install, but cannot run installer/],
  ])('that does not install, with %j, ends set-up with status %i', (env, expected, message) => {
    const { status, stderr } = setUpWith("await run(['installer']);", env);
    expect(stderr).toMatch(message);
    expect(status).toBe(expected);
  });
});

describe('without Rust', () => {
  function setUpWith(programs) {
    const bin = scratch(Object.fromEntries(programs.map((name) => [name, '#!/bin/sh\nexit 1\n'])));
    for (const name of programs) chmodSync(join(bin, name), 0o755);
    return runModule(
      `import { script } from ${moduleLiteral('lib/script.js')};
       import { setUpRust } from ${moduleLiteral('setup/rust.js')};
       await script(setUpRust);`,
      { PATH: bin, POSTERN_CACHE: scratch() },
    );
  }

  test.each([
    [['cc'], /neither rustup nor micromamba.*sh\.rustup\.rs/s],
    [['rustup'], /no cc on PATH/],
    [['cc', 'rustup'], /rustup could not supply Rust.*micro\.mamba\.pm/s],
    [['cc', 'rustup', 'micromamba'], /with rustup.*from conda-forge.*micromamba ended/s],
  ])('set-up says what is wrong when PATH has only failing %j', (programs, message) => {
    const { status, stderr } = setUpWith(programs);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(status).toBe(1);
  });
});

describe('the bindings generator', () => {
  test('is built from its lock file, and a failure is not retried', () => {
    const bin = scratch({ cargo: '#!/bin/sh\necho "$@"\nexit 1\n' });
    chmodSync(join(bin, 'cargo'), 0o755);
    const { status, stdout } = runModule(
      `import { script } from ${moduleLiteral('lib/script.js')};
       import { setUpWasmTools } from ${moduleLiteral('setup/wasm-tools.js')};
       await script(setUpWasmTools);`,
      { PATH: bin, POSTERN_CACHE: scratch() },
    );
    expect(stdout.match(/^install .*/gm)).toEqual([expect.stringContaining('--locked')]);
    expect(status).toBe(1);
  });

  test('has the version of wasm-bindgen that the modules have', () => {
    const [ours, theirs] = [bindgenCrate, wasmCore].map((folder) =>
      readFileSync(join(folder, 'Cargo.lock'), 'utf8').match(/"wasm-bindgen-shared"\nversion.*/),
    );
    expect(ours[0]).toBe(theirs[0]);
  });
});

describe('installing a daemon', () => {
  function administratorsPolicy(text) {
    const policy = join(scratch({ policy: text }), 'policy');
    chmodSync(policy, 0o755);
    return policy;
  }

  test('forbids starting it for the duration, even if the install fails', async () => {
    const policy = join(scratch(), 'policy');
    const install = async () => {
      await nextTurn();
      throw new Error(`the policy answers ${spawnSync(policy, ['tor', 'start']).status}`);
    };
    await expect(withoutStarting(['tor'], install, policy)).rejects.toThrow('answers 101');
    expect(existsSync(policy)).toBe(false);
  });

  test("leaves the administrator's policy as it is", async () => {
    const text = '#!/bin/sh\nexit 101\n';
    const [policy, install] = [administratorsPolicy(text), vi.fn()];
    await withoutStarting(['tor'], install, policy);
    expect(install).toHaveBeenCalledOnce();
    expect(readFileSync(policy, 'utf8')).toBe(text);
  });

  test("is refused where the administrator's policy would start it", async () => {
    const policy = administratorsPolicy('#!/bin/sh\n[ "$1" = tor ] || exit 101\n');
    const install = vi.fn();
    await expect(withoutStarting(['nginx', 'tor'], install, policy)).rejects.toThrow('start tor');
    expect(install).not.toHaveBeenCalled();
  });
});
