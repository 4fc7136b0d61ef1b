/** Firefox in a throwaway profile, with the extension, at an address on the private Tor network. */

import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { anySignal, untilAborted } from '../../../sdk-ts/common/async.js';
import { type Level, prefsFile } from './browser-prefs.js';
import type { BrowserFiles } from './find-browser.js';
import { RemoteControl } from './remote-control.js';

const START_SECONDS = 120;
export const EXTENSION_ID = '{6f0c5d1e-8a47-4b39-9c52-d3e7a1b04f86}';
const KEPT_LOG_CHARACTERS = 4096;

interface BrowserOptions extends BrowserFiles {
  level: Level;
  socksPort: number;
  url: string;
  /** The directory that the extension is set up with. */
  directoryUrl: string;
}

export interface Browser {
  control: RemoteControl;
  /** Resolves when Firefox has ended, to an error unless it was closed in the ordinary way. */
  ended: Promise<Error | undefined>;
  /** Ends Firefox and removes its profile. */
  stop(): Promise<void>;
}

/** Resolves once the page is shown. If it rejects, nothing is left behind. */
export async function openBrowser(options: BrowserOptions, signal: AbortSignal): Promise<Browser> {
  signal.throwIfAborted();
  const firefox = launch(options);
  const failed = new AbortController();
  const tooSlow = new Error(`Firefox had not opened the site after ${START_SECONDS} s`);
  setTimeout(() => failed.abort(tooSlow), START_SECONDS * 1000).unref();
  void firefox.ended.then((it) => failed.abort(it ?? new Error('Firefox closed as it started')));
  try {
    const control = await untilAborted(prepare(firefox, options), anySignal(signal, failed.signal));
    return { control, ended: firefox.ended, stop: firefox.stop };
  } catch (error) {
    await firefox.stop();
    throw error;
  }
}

/** `listening` resolves to the address for remote control. */
type Launched = Omit<Browser, 'control'> & { profile: string; listening: Promise<string> };

function launch({ program, level, socksPort, directoryUrl }: BrowserOptions): Launched {
  const profile = mkdtempSync(resolve(tmpdir(), 'postern-firefox-'));
  writeFileSync(join(profile, 'user.js'), prefsFile(level, socksPort));
  // The extension's `storage.local`, in the form that our prefs make Firefox use.
  const storage = join(profile, 'browser-extension-data', EXTENSION_ID);
  const settings = { directories: [directoryUrl] };
  mkdirSync(storage, { recursive: true });
  writeFileSync(join(storage, 'storage.js'), JSON.stringify({ settings }));

  const args = ['--no-remote', '--profile', profile, '--remote-debugging-port', '0', 'about:blank'];
  const child = spawn(program, args, {
    // A process group of its own, so that all its processes can be ended at once.
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
    env: { ...process.env, TMPDIR: profile, MOZ_CRASHREPORTER_DISABLE: '1' },
  });

  let log = '';
  const listening = new Promise<string>((found) => {
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      log += text;
      const url = /WebDriver BiDi listening on (ws:\S+)\s/.exec(log)?.[1];
      if (url) found(url);
      log = log.slice(-KEPT_LOG_CHARACTERS);
    });
  });

  let isRunning = true;
  const ended = new Promise<Error | undefined>((settle) => {
    child.on('error', (error) => settle(new Error(`cannot run ${program}: ${error.message}`)));
    child.on('close', (status, signal) => {
      isRunning = false;
      const how = signal ? `was ended by ${signal}` : `exited with status ${status}`;
      const lastLines = log.trim().split('\n').slice(-4).join('\n');
      settle(status === 0 ? undefined : new Error(`Firefox ${how}\n${lastLines}`.trim()));
    });
  });

  const kill = (): void => {
    try {
      if (isRunning && child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // It has just ended by itself.
    }
  };
  const discard = (): void => {
    kill();
    rmSync(profile, { recursive: true, force: true, maxRetries: 3 });
    process.off('exit', discard);
  };
  process.once('exit', discard);

  const stop = async (): Promise<void> => {
    kill();
    await ended;
    discard();
  };
  return { profile, listening, ended, stop };
}

async function prepare(firefox: Launched, options: BrowserOptions): Promise<RemoteControl> {
  const { profile } = firefox;
  const { extension, url } = options;
  const address = await firefox.listening;
  // A sandboxed Firefox has a temporary folder of its own, and would run without our prefs.
  if (!existsSync(join(profile, 'compatibility.ini'))) {
    throw new Error(
      `Firefox is not using the profile in ${profile}; if it is a Snap or Flatpak, name another with --firefox`,
    );
  }
  const control = await RemoteControl.connect(address);
  // A temporary add-on needs no signature, so the checks stay on.
  await control.send('webExtension.install', {
    extensionData: { type: 'base64', value: extension.toString('base64') },
    'moz:allowPrivateBrowsing': true,
  });
  type Tree = { contexts: { context: string }[] };
  const { contexts } = await control.send<Tree>('browsingContext.getTree', {});
  const context = contexts[0]?.context;
  await control.send('browsingContext.navigate', { context, url, wait: 'interactive' });
  return control;
}
