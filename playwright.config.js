import { defineConfig } from '@playwright/test';

/** Specs that spend most of their time waiting for tor, a timer or one command at a time. */
const MOSTLY_IDLE = [
  'patched-tor/hooks.spec.js',
  'extension/demo.spec.js',
  'over-tor.spec.js',
  'waiting/flood.spec.js',
  'pages/scriptless.spec.js',
  'pages/text-browsers.spec.js',
  'pages/trouble.spec.js',
  'backends/ring.spec.js',
  'under-attack/page.spec.js',
  'manual/examples.spec.js',
  'onionbalance.spec.js',
  'onionbalance/*.spec.js',
].map((spec) => `**/e2e/${spec}`);

/** `npm test` leaves these out. Each floods an application, so they run one at a time. */
const OTHER_APPLICATIONS = ['dokuwiki', 'jupyter', 'radicale'].map(
  (name) => `**/e2e/apps/${name}.spec.js`,
);

/** Only `npm run e2e -- debian` runs these, and makes their root. They use fixed ports, so one at a time. */
const DEBIAN = '**/e2e/debian/*.spec.js';

export default defineConfig({
  testDir: 'e2e',
  testMatch: '**/*.spec.js',
  outputDir: 'test-results',
  globalSetup: './dist/e2e/support/global-setup.js',
  // Specs launch their own browsers (e2e/support). Projects only schedule them, so that waits
  // overlap with work and two cores are busy but not starved.
  projects: [
    { name: 'idle', testMatch: MOSTLY_IDLE, workers: 2 },
    { name: 'busy', testIgnore: [...MOSTLY_IDLE, ...OTHER_APPLICATIONS, DEBIAN], workers: 3 },
    { name: 'apps', testMatch: OTHER_APPLICATIONS, workers: 1 },
    ...(process.env.POSTERN_TEST_DEB ? [{ name: 'debian', testMatch: DEBIAN, workers: 1 }] : []),
  ],
  workers: 4,
  retries: 0,
  forbidOnly: Boolean(process.env.CI),
  timeout: 300_000,
  expect: { timeout: 60_000 },
  reporter: 'list',
  // Specs and the build are plain JavaScript, which Node loads untransformed.
  build: { external: ['**/*.js'] },
});
