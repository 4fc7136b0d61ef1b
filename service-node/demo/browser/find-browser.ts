/** Finds what `--browser` needs, so that a lack of it is reported before tor takes its time. */

import { accessSync, constants, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const NAMES = ['firefox-esr', 'firefox'];
const ON_MACOS = '/Applications/Firefox.app/Contents/MacOS/firefox';
// Relative to the built file, in dist/service-node/demo/browser.
const XPI = fileURLToPath(new URL('../../../xpi/postern.xpi', import.meta.url));

export interface BrowserFiles {
  program: string;
  extension: Buffer;
}

export async function findBrowser(chosen: string | undefined): Promise<BrowserFiles> {
  const program = chosen === undefined ? findFirefox() : resolve(chosen);
  if (!isProgram(program)) throw new Error(`--firefox: ${program} is not a program that can run`);
  if (!hasDisplay()) {
    throw new Error('Firefox has no display to open on: DISPLAY and WAYLAND_DISPLAY are not set');
  }
  const extension = await readFile(XPI).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`cannot read ${XPI} (${cause.code}); npm run build makes it`, { cause });
  });
  return { program, extension };
}

function findFirefox(): string {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => resolve(folder, name)));
  const found = [...onPath, ON_MACOS].find(isProgram);
  if (found) return found;
  throw new Error(
    'Firefox is not on PATH; install it (Debian: apt install firefox-esr) or name it with --firefox',
  );
}

function hasDisplay(): boolean {
  const { DISPLAY, WAYLAND_DISPLAY, MOZ_HEADLESS } = process.env;
  const alwaysHasOne = process.platform === 'darwin' || process.platform === 'win32';
  return alwaysHasOne || Boolean(DISPLAY || WAYLAND_DISPLAY || MOZ_HEADLESS);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
