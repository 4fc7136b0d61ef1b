import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { checkLintReport } from '../checks/extension.js';
import { judgeSkips, playwrightTests, vitestTests } from '../checks/reports.js';
import { subjectFilter } from '../checks/subjects.js';
import { testSets } from '../checks/test-sets.js';
import { root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { runAll } from '../lib/steps.js';
import { moduleLiteral, scratch } from './scratch.js';

const node = (source) => [process.execPath, '--input-type=module', '--eval', source];

let said;
beforeEach(() => {
  said = '';
  vi.spyOn(console, 'error').mockImplementation((text) => {
    said += `${text}\n`;
  });
});
afterEach(() => vi.restoreAllMocks());

describe('commands', () => {
  test('one that is missing is named', async () => {
    await expect(run(['no-such-program'])).rejects.toThrow('cannot run no-such-program');
  });

  test('one that hangs is ended at its time limit', async () => {
    const hanging = run(node('setInterval(() => {}, 1000)'), { timeoutSeconds: 0.1 });
    await expect(hanging).rejects.toThrow('did not finish');
  });

  test('a failure does not stop later steps, and fails the whole', async () => {
    const steps = { first: () => run(node('process.exit(3)')), second: async () => 'all well' };
    await expect(runAll(steps)).rejects.toThrow(/^failed: first$/);
    expect(said).toMatch(/FAILED +first .*status 3\n +ok +second .*all well/);
  });

  test('a signal reaches the running step and stops the later ones', async () => {
    const waiting = `process.on('SIGTERM', () => { console.log('cleaned up'); process.exit(); });
      console.log('ready'); setTimeout(() => {}, 60_000);`;
    const [program, ...args] = node(
      `import { run } from ${moduleLiteral('lib/programs.js')};
       import { script } from ${moduleLiteral('lib/script.js')};
       import { runAll } from ${moduleLiteral('lib/steps.js')};
       await script(() => runAll({
         first: () => run(${JSON.stringify(node(waiting))}),
         second: async () => console.log('went on'),
       }));`,
    );
    const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'ignore'] });
    let output = '';
    child.stdout.on('data', (chunk) => {
      output += chunk;
    });
    child.stdout.once('data', () => child.kill('SIGTERM'));
    const [status] = await once(child, 'close');
    expect([status, output]).toEqual([143, 'ready\ncleaned up\n']);
  });
});

describe('skipped tests', () => {
  const skippedTitles = (tests) => tests.filter((one) => one.skipped).map((one) => one.title);

  function reportOf(files, [runner, ...args]) {
    const cwd = scratch({ 'package.json': '{ "type": "module" }', ...files });
    symlinkSync(join(root, 'node_modules'), join(cwd, 'node_modules'));
    const command = [join(root, 'node_modules/.bin', runner), ...args, '--reporter=json'];
    const { stdout } = spawnSync(process.execPath, command, { cwd, env: {}, encoding: 'utf8' });
    return JSON.parse(stdout);
  }

  test("are found in vitest's own report", () => {
    const source = `import { describe, test } from 'vitest';
      test('runs', () => {});
      test.skipIf(true)('by condition', () => {});
      test('while running', ({ task, skip }) => {
        task.meta.needsSharedFolder = true;
        skip();
      });
      test.todo('to do');
      describe.skip('suite', () => test('inside', () => {}));`;
    const tests = vitestTests(reportOf({ 'a.test.js': source }, ['vitest', 'run', '--no-cache']));
    expect(tests).toHaveLength(5);
    expect(skippedTitles(tests)).toEqual([
      'by condition',
      'while running',
      'to do',
      'suite inside',
    ]);
    expect(skippedTitles(tests.filter((one) => one.needsSharedFolder))).toEqual(['while running']);
  });

  test("are found in Playwright's own report", () => {
    const source = `import { test } from '@playwright/test';
      test('runs', () => {});
      test('while running', () => test.skip());
      test.describe('suite', () => test.fixme('inside', () => {}));`;
    const tests = playwrightTests(reportOf({ 'a.spec.js': source }, ['playwright', 'test']));
    expect(tests).toHaveLength(3);
    expect(skippedTitles(tests)).toEqual([
      'a.spec.js > while running',
      'a.spec.js > suite > inside',
    ]);
  });

  const overTor = { title: 'over tor', skipped: true };
  const vectors = { title: 'a quote verifies', skipped: true, needsSharedFolder: true };
  const judge = (skipped, environment) => judgeSkips([skipped], environment);

  test('are named, and pass outside CI', () => {
    expect(judge(overTor, { ci: false, hasSharedFolder: true })).toBe('0 passed, 1 SKIPPED');
    expect(said).toContain('SKIPPED: over tor');
  });

  test('fail under CI, unless they need ../shared and it is absent', () => {
    const byTitleAlone = { title: 'public vectors', skipped: true };
    expect(() => judge(byTitleAlone, { ci: true, hasSharedFolder: false })).toThrow('under CI');
    expect(() => judge(overTor, { ci: true, hasSharedFolder: false })).toThrow('under CI');
    expect(() => judge(vectors, { ci: true, hasSharedFolder: true })).toThrow('under CI');
    expect(judge(vectors, { ci: true, hasSharedFolder: false })).toContain('1 SKIPPED');
  });
});

test('a vitest file is in the unit set unless it starts programs or is tagged as slow', () => {
  const folder = scratch({
    'a/test/plain.test.js': "import { ask } from './support/http.js';",
    'a/test/support/http.js': '',
    'a/test/globals.test.js': "vi.stubGlobal('browser', {});",
    'a/test/deep/redis.test.js': "import { lacks } from '../support/programs.js';",
    'b/test/spawns.test.js': "import { spawn } from 'node:child_process';",
    'b/test/tagged.test.js': '@module-tag slow',
    'node_modules/test/foreign.test.js': '',
  });
  expect(testSets(folder)).toEqual({
    unit: ['a/test/plain.test.js'],
    'unit-isolated': ['a/test/globals.test.js'],
    integration: ['a/test/deep/redis.test.js', 'b/test/spawns.test.js', 'b/test/tagged.test.js'],
  });
});

test("an error in web-ext's report stops a release, and so does a lint of nothing", () => {
  const check = (errors, totalScannedFileSize) => () =>
    checkLintReport({ errors, metadata: { totalScannedFileSize } });
  const error = { file: 'manifest.json', code: 'JSON_INVALID', message: 'not valid' };
  expect(check([], 1)).not.toThrow();
  expect(check([error], 1)).toThrow('manifest.json JSON_INVALID: not valid');
  expect(check([], 0)).toThrow('scanned no file');
});

describe('e2e subjects', () => {
  const specs = ['over-tor.spec.js', 'over.spec.js', 'over/forms.spec.js', 'x/over.spec.js'];
  const e2e = () =>
    join(
      scratch(Object.fromEntries([...specs, 'support/a.ts'].map((file) => [`c++/${file}`, '']))),
      'c++',
    );

  test('a subject selects its file and its folder, and nothing like them', () => {
    const folder = e2e();
    const filter = new RegExp(subjectFilter(folder, 'over'));
    const selected = specs.filter((spec) => filter.test(join(folder, spec)));
    expect(selected).toEqual(['over.spec.js', 'over/forms.spec.js']);
  });

  test('an unknown one is wrong usage, and the known ones are listed', () => {
    expect(() => subjectFilter(e2e(), 'support')).toThrow(
      expect.objectContaining({
        message: 'unknown subject "support"; there are: over-tor, over, x',
        exitCode: 2,
      }),
    );
  });
});
