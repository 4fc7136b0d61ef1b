import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['*/test/**/*.test.js'],
    // On two cores the default is one, and much of a test is waiting.
    maxWorkers: 2,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests exercise the build as Node loads it for users, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
