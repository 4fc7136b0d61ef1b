import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['*/test/**/*.test.js'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests exercise the build as Node loads it for users, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
