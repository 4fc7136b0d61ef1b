import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fetchCrates } from '../lib/cargo.js';
import { runOnLoopback } from '../lib/loopback.js';
import { root, wasmCore } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { Failure, isCi } from '../lib/script.js';
import { judgeSkips, playwrightTests, vitestTests } from './reports.js';

/** @param {string[]} args */
export function runCargoTests(args) {
  return run(['cargo', 'test', '--workspace', '--locked', '--no-fail-fast', ...args], {
    cwd: wasmCore,
  });
}

/** @param {string[]} args */
export function runVitest(args) {
  const reporters = ['--reporter=default', '--reporter=json'];
  return runReported(vitestTests, (report, env) =>
    runOnLoopback(['vitest', 'run', ...reporters, `--outputFile.json=${report}`, ...args], { env }),
  );
}

/**
 * Runs the unit sets, or the files that `args` name whichever set they are in.
 * @param {string[]} args
 */
export function runUnitTests(args) {
  const namesFile = args.some((arg) => arg.endsWith('.test.js'));
  return runVitest(namesFile ? args : ['--project=unit*', ...args]);
}

/** @param {string[]} args */
export function runPlaywright(args) {
  const options = ['--reporter=list,json', ...(isCi() ? ['--forbid-only'] : [])];
  // Ours come last, so that another --reporter cannot hide a skip.
  return runReported(playwrightTests, (report, env) =>
    runOnLoopback(['playwright', 'test', ...args, ...options], {
      env: { ...env, PLAYWRIGHT_JSON_OUTPUT_FILE: report },
    }),
  );
}

/**
 * Runs a suite, then reads its JSON report, since a skipped test does not show in the exit status.
 * @template Report
 * @param {(report: Report) => import('./reports.js').Test[]} testsIn
 * @param {(reportPath: string, env: Record<string, string>) => Promise<void>} runSuite
 */
async function runReported(testsIn, runSuite) {
  await fetchCrates();
  const folder = mkdtempSync(join(tmpdir(), 'postern-run-'));
  try {
    const report = join(folder, 'report.json');
    // The suite's workers keep there what they make once and share.
    await runSuite(report, { POSTERN_TEST_RUN_FOLDER: folder });
    if (!existsSync(report)) throw new Failure('the test runner wrote no report');
    return judgeSkips(testsIn(JSON.parse(readFileSync(report, 'utf8'))), {
      ci: isCi(),
      hasSharedFolder: existsSync(join(root, '../shared')),
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
