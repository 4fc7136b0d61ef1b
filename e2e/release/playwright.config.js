// For `npm run test:release`. The files here are named so that `npm test` passes them by.

import { defineConfig } from '@playwright/test';

export default defineConfig({
  testMatch: '*.check.js',
  outputDir: '../../test-results',
  workers: 1,
  timeout: 900_000,
  expect: { timeout: 60_000 },
  build: { external: ['**/*.js'] },
});
