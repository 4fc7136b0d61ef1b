import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { Failure, say } from '../lib/script.js';

/**
 * @typedef {object} LintReport
 * @property {{ code: string, message: string, file?: string }[]} errors
 * @property {{ totalScannedFileSize?: number }} metadata
 */

/**
 * Throws unless Mozilla's `web-ext lint` finds no error. The tool needs hundreds of packages, so it
 * has a lock file of its own and is installed for this one run.
 * @param {string} folder the unpacked extension
 */
export async function lintExtension(folder) {
  const prefix = mkdtempSync(join(tmpdir(), 'postern-web-ext-'));
  try {
    say('installing web-ext, to lint the extension');
    cpSync(join(root, 'scripts/web-ext'), prefix, { recursive: true });
    await run(['npm', 'ci', '--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund']);
    const { stdout, stderr } = spawnSync(
      join(prefix, 'node_modules/.bin/web-ext'),
      ['lint', '--output=json', `--source-dir=${folder}`, '--ignore-files=postern.xpi'],
      { cwd: root, encoding: 'utf8', env: { ...process.env, NO_UPDATE_NOTIFIER: '1' } },
    );
    if (!stdout) throw new Failure(`web-ext gave no report: ${stderr}`);
    checkLintReport(JSON.parse(stdout));
  } finally {
    rmSync(prefix, { recursive: true, force: true });
  }
}

/** @param {LintReport} report */
export function checkLintReport({ errors, metadata }) {
  if (errors.length > 0) {
    const lines = errors.map(({ code, message, file = '' }) => `  ${file} ${code}: ${message}`);
    throw new Failure(['web-ext lint found errors:', ...lines].join('\n'));
  }
  if (!metadata.totalScannedFileSize) throw new Failure('web-ext lint scanned no file');
}
