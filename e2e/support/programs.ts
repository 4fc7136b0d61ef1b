import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

type ProgramName = 'tor' | 'firefox-esr' | 'chromium' | 'curl';

/** The program's path, if it is on PATH. */
export function findProgram(name: ProgramName): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutableFile);
}

export function requireProgram(name: ProgramName): string {
  const path = findProgram(name);
  if (!path) throw new Error(describeMissing([name]));
  return path;
}

/**
 * Skips the enclosing file, group or test unless all these programs are installed, and says so.
 * Under `CI` it fails instead. `test` is Playwright's.
 */
export function skipWithout(
  test: { skip(condition: boolean, reason: string): void },
  ...names: ProgramName[]
): void {
  const missing = names.filter((name) => !findProgram(name));
  if (missing.length === 0) return;
  const reason = describeMissing(missing);
  if (process.env.CI) throw new Error(`no test may be skipped under CI, but ${reason}`);
  console.warn(`SKIPPING TESTS: ${reason}`);
  test.skip(true, reason);
}

function describeMissing(names: ProgramName[]): string {
  return `PATH lacks ${names.join(' and ')} (Debian: apt install ${names.join(' ')})`;
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
