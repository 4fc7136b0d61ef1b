import { defineConfig } from '@playwright/test';

// Specs launch their own browsers (e2e/support), so there are no projects here.
export default defineConfig({
  testDir: 'e2e',
  testMatch: '**/*.spec.js',
  outputDir: 'test-results',
  // Much of a browser test is waiting, but more than two at once starve a small machine.
  workers: 2,
  retries: 0,
  forbidOnly: Boolean(process.env.CI),
  timeout: 300_000,
  expect: { timeout: 60_000 },
  reporter: 'list',
  // Specs and support code share the build as Node loads it, untransformed.
  build: { external: ['**/dist/**'] },
});
