import { chromium } from '@playwright/test';
import { LAUNCH_TIMEOUT_MS, type TestBrowser, withFreshProfile } from './browser.js';
import { requireProgram } from './programs.js';

const LOOPBACK_ONLY = [
  // The rule covers IP addresses as well as names.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1',
  // A proxy from the environment would resolve names in Chromium's place.
  '--no-proxy-server',
  '--disable-background-networking',
  '--disable-component-update',
];

/**
 * The system's Chromium in a fresh profile, able to reach only `localhost` and 127.0.0.1, which it
 * counts as two sites. Under Playwright it resends a form on reload without asking.
 */
export async function launchChromium({
  colorScheme = 'light',
}: {
  colorScheme?: 'light' | 'dark';
} = {}): Promise<TestBrowser> {
  const executablePath = requireProgram('chromium');
  return withFreshProfile((profile) =>
    chromium.launchPersistentContext(profile, {
      executablePath,
      colorScheme,
      args: LOOPBACK_ONLY,
      timeout: LAUNCH_TIMEOUT_MS,
    }),
  );
}
