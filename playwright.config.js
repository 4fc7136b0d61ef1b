import { defineConfig } from '@playwright/test';

// Specs launch their own browsers (e2e/support), so there are no projects here.
export default defineConfig({
  testDir: 'e2e',
  testMatch: '**/*.spec.js',
  outputDir: 'test-results',
  // A Tor network, a browser and a solver already fill a small machine.
  workers: 1,
  retries: 0,
  forbidOnly: Boolean(process.env.CI),
  timeout: 300_000,
  expect: { timeout: 60_000 },
  reporter: 'list',
  // Specs and support code share the build as Node loads it, untransformed.
  build: { external: ['**/dist/**'] },
});
