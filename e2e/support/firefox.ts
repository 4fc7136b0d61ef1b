import { cp, readFile, readlink, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type BrowserContext, firefox } from '@playwright/test';
import { LAUNCH_TIMEOUT_MS, type TestBrowser, withFreshProfile } from './browser.js';
import { startFakeOnion } from './fake-onion.js';
import { inBrowserUi } from './firefox-ui.js';
import { installNoScript, type SecurityLevel } from './noscript.js';
import { requireProgram } from './programs.js';
import { sharedFolder } from './run-folder.js';

// Relative to the built file, in dist/e2e/support.
const PREFS_FILE = new URL('../../../e2e/vectors/tor-browser-prefs.json', import.meta.url);

type Prefs = Record<string, string | number | boolean>;

const LEVELS: Record<string, Prefs> = JSON.parse(await readFile(PREFS_FILE, 'utf8'));

const HARNESS_PREFS: Prefs = {
  // Says yes to "resend the form?", a prompt that Playwright can neither see nor answer.
  'dom.confirm_repost.testing.always_accept': true,
  // Otherwise stock Firefox asks for the images of an http onion page over https.
  'security.mixed_content.upgrade_display_content': false,
  // Most tests would never use the three processes that it starts ahead.
  'dom.ipc.processPrelaunch.enabled': false,
};

/** These save processor time on work that no test looks at. They would distort a benchmark. */
const SPEED_PREFS: Prefs = {
  // Each site still has its own process, but one that a test returns to is not started again.
  'dom.ipc.processReuse.unusedGraceMs': 3000,
  'dom.ipc.keepProcessesAlive.web': 1,
  // Helper processes for media and WebRTC.
  'media.rdd-process.enabled': false,
  'media.utility-process.enabled': false,
  'network.process.enabled': false,
  // Frames are drawn in software, and nobody watches them.
  'layout.frame_rate': 20,
  'ui.prefersReducedMotion': 1,
  'toolkit.storage.synchronous': 0,
  'app.normandy.enabled': false,
  'browser.aboutwelcome.enabled': false,
  'browser.newtab.preload': false,
  'browser.preonboarding.enabled': false,
  'browser.startup.homepage.abouthome_cache.enabled': false,
  'messaging-system.rsexperimentloader.enabled': false,
  'nimbus.telemetry.targetingContextEnabled': false,
  'toolkit.telemetry.unified': false,
};

/** Resisting fingerprinting forces the light scheme, so keep every part of it but that one. */
const DARK_PREFS: Prefs = {
  'privacy.resistFingerprinting': false,
  'privacy.fingerprintingProtection': true,
  'privacy.fingerprintingProtection.overrides': '+AllTargets,-CSSPrefersColorScheme',
  'layout.css.prefers-color-scheme.content-override': 0,
};

export interface FirefoxOptions {
  level: SecurityLevel;
  /** The SOCKS5 proxy on 127.0.0.1 that gets every request, even those for loopback. */
  socksPort: number;
  /** Fixed for the browser's life: `page.emulateMedia` has no effect. Default: light. */
  colorScheme?: 'light' | 'dark';
  /** False switches JavaScript off by its pref, with no NoScript, as people do outside Tor Browser. */
  javascript?: boolean;
  /** These win over all others. */
  prefs?: Prefs;
  /** A profile to start from a copy of, as after a restart. */
  earlierProfile?: string;
}

/**
 * Stock Firefox ESR in a fresh profile, with Tor Browser's prefs for one security level and a
 * stand-in for its NoScript.
 *
 * Browsing is private, so `context.cookies()` and `context.clearCookies()` miss the tabs' cookies:
 * read them at the server, and launch again for a new visitor.
 *
 * With `javascript: false` no promise settles inside a page, so `fill`, a plain `click` and
 * `expect(locator)` hang. Use `pressSequentially`, `click({ force: true })`, `waitFor` and `textContent`.
 */
export async function launchFirefox(options: FirefoxOptions): Promise<TestBrowser> {
  const { level, socksPort, earlierProfile, javascript = true } = options;
  if (!LEVELS[level]) throw new Error(`the level is standard, safer or safest, not ${level}`);
  // Firefox goes round a proxy whose port is 0.
  if (!(Number.isInteger(socksPort) && socksPort > 0 && socksPort < 65_536)) {
    throw new Error(`socksPort must be a port number, not ${socksPort}`);
  }
  // Screenshots would wait for ever on the promise `document.fonts.ready`.
  if (!javascript) process.env.PW_TEST_SCREENSHOT_NO_FONTS_READY = '1';
  const source = earlierProfile ?? (await sharedFolder('firefox-profile', makeTemplateProfile));
  const browser = await withFreshProfile(async (profile) => {
    await cp(source, profile, { recursive: true });
    return launchIn(profile, options);
  }, kill);
  try {
    if (javascript) await installNoScript(browser.page, level);
    return browser;
  } catch (error) {
    await browser.close();
    throw error;
  }
}

/** An orderly exit takes half a second, to save a profile that is about to be deleted. */
async function kill(context: BrowserContext, profile: string): Promise<void> {
  // The link reads `ADDRESS:+PID`, and is gone after an orderly exit.
  const lock = await readlink(join(profile, 'lock')).catch(() => '');
  const pid = Number(/:\+?(\d+)$/.exec(lock)?.[1]);
  if (!(pid > 1)) return context.close();
  try {
    // Playwright gives each browser a process group of its own.
    process.kill(-pid, 'SIGKILL');
  } catch {
    return context.close();
  }
  // It rejects if Playwright has a command under way when it sees the browser go.
  await context.close().catch(() => {});
}

function launchIn(profile: string, options: FirefoxOptions): Promise<BrowserContext> {
  const { level, socksPort, colorScheme, prefs, javascript = true } = options;
  return firefox.launchPersistentContext(profile, {
    // For `firefox-ui.ts`.
    args: ['--remote-allow-system-access'],
    channel: 'moz-firefox',
    executablePath: requireProgram('firefox-esr'),
    // Without this, Firefox ignores the pref that stops it from asking Mozilla for remote settings.
    env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: '1' },
    viewport: null,
    timeout: LAUNCH_TIMEOUT_MS,
    firefoxUserPrefs: {
      ...LEVELS[level],
      ...HARNESS_PREFS,
      ...(process.env.TEST_WORKER_INDEX === undefined ? {} : SPEED_PREFS),
      ...(colorScheme === 'dark' ? DARK_PREFS : {}),
      'javascript.enabled': javascript,
      'network.proxy.socks_port': socksPort,
      ...prefs,
    },
  });
}

/**
 * In a new profile Firefox compiles its own interface, creates its databases and installs its
 * built-in add-ons. So every launch copies a profile in which that is done, and which has seen no
 * page and no add-on of ours. The built-in ones, such as the fixes for particular sites, are off.
 */
async function makeTemplateProfile(profile: string): Promise<void> {
  const proxy = await startFakeOnion({});
  let context: BrowserContext | undefined;
  try {
    context = await launchIn(profile, { level: 'standard', socksPort: proxy.socksPort });
    await inBrowserUi(
      context.pages()[0] ?? (await context.newPage()),
      `await win.gBrowserInit.idleTasksFinished.promise;
      for (const addOn of await win.AddonManager.getAddonsByTypes(['extension'])) {
        await addOn.disable({ allowSystemAddons: true });
      }`,
    );
  } finally {
    await context?.close();
    await proxy.close();
  }
  await rm(join(profile, 'lock'), { force: true });
}
