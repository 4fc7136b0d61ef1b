// `postern demo --browser`, with the Firefox and the private Tor network that it starts itself.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { openBrowser } from '#service/demo/browser/browser.js';
import { startDemo } from '#service/demo/demo.js';
import { requireProgram, skipWithout } from '../../dist/e2e/support/programs.js';

const MAIN = fileURLToPath(new URL('../../dist/service-node/cli/main.js', import.meta.url));
const BUTTON = `document.querySelector('.webextension-browser-action')`;

const usualEnvironment = { ...process.env };
const cleanUps = [];
let folder;
/** The command's TMPDIR, where its profile and tor's folders go. */
let scratch;

test.beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'postern-demo-spec-'));
  scratch = join(folder, 'tmp');
  await mkdir(scratch);
});

test.afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
  for (const name of Object.keys(process.env)) {
    if (!(name in usualEnvironment)) delete process.env[name];
  }
  Object.assign(process.env, usualEnvironment);
  await rm(folder, { recursive: true });
});

function runDemo(flags, environment = {}) {
  const child = spawn(process.execPath, [MAIN, 'demo', '--listen', '127.0.0.1:0', ...flags], {
    env: { ...process.env, MOZ_HEADLESS: '1', TMPDIR: scratch, ...environment },
  });
  let output = '';
  const ended = once(child, 'close').then(([status]) => ({ status, output }));
  const ready = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output += chunk;
        if (output.includes('Ctrl-C')) resolve(output);
      });
    }
    void ended.then(() => resolve(output));
  });
  cleanUps.push(() => child.kill() && ended);
  return { child, ready, ended };
}

async function shellScript(body) {
  const path = join(folder, 'firefox');
  await writeFile(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

/** Firefox behind a script that notes its process id. */
async function watchedFirefox() {
  const path = await shellScript(`echo $$ >"$0.pid"; exec '${requireProgram('firefox-esr')}' "$@"`);
  return { path, pid: async () => Number(await readFile(`${path}.pid`, 'utf8')) };
}

test.describe('before tor starts', () => {
  const NO_DISPLAY = { DISPLAY: '', WAYLAND_DISPLAY: '', MOZ_HEADLESS: '' };
  test.skip(process.platform !== 'linux', 'elsewhere a display and Firefox need no variable');

  for (const [problem, flags, environment, status, words] of [
    ['no Firefox', ['--browser'], { PATH: '' }, 1, /Firefox is not on PATH.*--firefox/],
    ['a wrong path', ['--firefox', '/no/firefox'], {}, 1, /\/no\/firefox is not a program/],
    ['no display', ['--firefox', process.execPath], NO_DISPLAY, 1, /no display/],
    ['an unknown level', ['--level', 'safe'], {}, 2, /standard, safer, safest/],
  ]) {
    test(`the demo names ${problem}`, async () => {
      const outcome = await runDemo(flags, environment).ended;
      expect(outcome).toEqual({ status, output: expect.stringMatching(words) });
      expect(outcome.output).not.toContain('private Tor network');
    });
  }
});

for (const [problem, script, words] of [
  ['fails to start', 'echo cannot open display >&2; exit 3', /status 3\ncannot open display/],
  ['ignores the profile', 'echo WebDriver BiDi listening on ws://unused >&2; sleep 600', /Snap/],
]) {
  test(`a Firefox that ${problem} is reported, and its profile removed`, async () => {
    process.env.TMPDIR = scratch;
    const options = { program: await shellScript(script), level: 'safest', socksPort: 1 };
    await expect(openBrowser(options, new AbortController().signal)).rejects.toThrow(words);
    expect(await readdir(scratch)).toEqual([]);
  });
}

test.describe('on the private Tor network', () => {
  skipWithout(test, 'tor', 'firefox-esr');

  test('one click on the temporary add-on opens the onion site, at Safest', async () => {
    Object.assign(process.env, { MOZ_HEADLESS: '1', MOZ_REMOTE_ALLOW_SYSTEM_ACCESS: '1' });
    const listen = { host: '127.0.0.1', port: 0 };
    const options = { listen, mode: 'siege', price: 16, browser: true, level: 'safest' };
    const demo = await startDemo(options, () => {}, new AbortController().signal);
    cleanUps.push(demo.stop);

    const { control } = demo.browser;
    const { contexts } = await control.send('browsingContext.getTree', { 'moz:scope': 'chrome' });
    const { context } = contexts.find(({ url }) => url.endsWith('/browser.xhtml'));
    const inWindow = async (expression) => {
      const parameters = { expression, target: { context }, awaitPromise: true };
      const { result, exceptionDetails } = await control.send('script.evaluate', parameters);
      if (exceptionDetails) throw new Error(exceptionDetails.text);
      return result.value;
    };
    const pref = (name) => inWindow(`Services.prefs.getBoolPref('${name}')`);

    await expect.poll(() => inWindow(`${BUTTON}?.getAttribute('badge')`)).toBe('?');
    await expect.poll(() => inWindow('gBrowser.contentTitle')).toBe('This site is very busy');
    const addOn = `AddonManager.getAddonByID(${BUTTON}.dataset.extensionid)`;
    expect(await inWindow(`${addOn}.then((it) => it.temporarilyInstalled)`)).toBe(true);
    expect(await inWindow('PrivateBrowsingUtils.permanentPrivateBrowsing')).toBe(true);
    expect(await pref('xpinstall.signatures.required')).toBe(true);
    expect(await pref('javascript.enabled')).toBe(false);

    await inWindow(`${BUTTON}.click()`);
    await expect.poll(() => inWindow('gBrowser.contentTitle')).toContain('The Harbour Lantern');
    expect(await inWindow('gBrowser.currentURI.spec')).toBe(demo.onion.url);

    await inWindow('void setTimeout(() => window.close())');
    expect(await demo.browser.ended).toBeUndefined();
  });

  test('Ctrl-C ends Firefox too, and leaves no profile', async () => {
    const firefox = await watchedFirefox();
    const demo = runDemo(['--firefox', firefox.path]);
    expect(await demo.ready).toMatch(/safest[\s\S]*\.onion\/[\s\S]*button with the \? badge/);
    expect(await readdir(scratch)).toContainEqual(expect.stringMatching(/^postern-firefox-/));

    demo.child.kill('SIGINT');
    expect(await demo.ended).toMatchObject({ status: 0 });
    const pid = await firefox.pid();
    expect(() => process.kill(pid, 0)).toThrow('ESRCH');
    expect(await readdir(scratch)).toEqual([]);
  });

  test('the demo ends when Firefox does, and says how', async () => {
    const firefox = await watchedFirefox();
    const demo = runDemo(['--firefox', firefox.path, '--level', 'standard']);
    expect(await demo.ready).toContain('the page earns its own way in');

    process.kill(await firefox.pid(), 'SIGKILL');
    const output = expect.stringContaining('Firefox was ended by SIGKILL');
    expect(await demo.ended).toEqual({ status: 1, output });
    expect(await readdir(scratch)).toEqual([]);
  });
});
