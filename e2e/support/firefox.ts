import { readFile } from 'node:fs/promises';
import { firefox } from '@playwright/test';
import { LAUNCH_TIMEOUT_MS, type TestBrowser, withFreshProfile } from './browser.js';
import { requireProgram } from './programs.js';
import { addStartupCache, keepStartupCache } from './startup-cache.js';

// Relative to the built file, in dist/e2e/support.
const PREFS_FILE = new URL('../../../e2e/vectors/tor-browser-prefs.json', import.meta.url);

type SecurityLevel = 'standard' | 'safer' | 'safest';
type Prefs = Record<string, string | number | boolean>;

const HARNESS_PREFS: Prefs = {
  // Says yes to "resend the form?", a prompt that Playwright can neither see nor answer.
  'dom.confirm_repost.testing.always_accept': true,
  // Otherwise stock Firefox asks for the images of an http onion page over https.
  'security.mixed_content.upgrade_display_content': false,
  // Most tests would never use the three processes that it starts ahead.
  'dom.ipc.processPrelaunch.enabled': false,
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
  /** These win over all others. */
  prefs?: Prefs;
  /** Fills the profile's folder before the browser starts. */
  prepareProfile?: (profile: string) => Promise<void>;
  args?: string[];
}

/**
 * Stock Firefox ESR in a fresh profile, with Tor Browser's prefs for one security level.
 *
 * Browsing is private, so `context.cookies()` and `context.clearCookies()` miss the tabs' cookies:
 * read them at the server, and launch again for a new visitor.
 *
 * At Safest no promise settles inside a page, so `fill`, a plain `click` and `expect(locator)` hang.
 * Use `pressSequentially`, `click({ force: true })`, `waitFor` and `textContent`.
 */
export async function launchFirefox(options: FirefoxOptions): Promise<TestBrowser> {
  const { level, socksPort, colorScheme, prefs, args = [] } = options;
  const levels: Record<string, Prefs> = JSON.parse(await readFile(PREFS_FILE, 'utf8'));
  if (!levels[level]) throw new Error(`the level is standard, safer or safest, not ${level}`);
  // Firefox goes round a proxy whose port is 0.
  if (!(Number.isInteger(socksPort) && socksPort > 0 && socksPort < 65_536)) {
    throw new Error(`socksPort must be a port number, not ${socksPort}`);
  }
  const executablePath = requireProgram('firefox-esr');
  // Screenshots would wait for ever on the promise `document.fonts.ready`.
  if (level === 'safest') process.env.PW_TEST_SCREENSHOT_NO_FONTS_READY = '1';
  return withFreshProfile(async (profile) => {
    await addStartupCache(profile);
    await options.prepareProfile?.(profile);
    return firefox.launchPersistentContext(profile, {
      args,
      channel: 'moz-firefox',
      executablePath,
      viewport: null,
      timeout: LAUNCH_TIMEOUT_MS,
      firefoxUserPrefs: {
        ...levels[level],
        ...HARNESS_PREFS,
        ...(colorScheme === 'dark' ? DARK_PREFS : {}),
        'network.proxy.socks_port': socksPort,
        ...prefs,
      },
    });
  }, keepStartupCache);
}
