import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { testSets } from './scripts/checks/test-sets.js';

const MAX_WORKERS = 6;

// With this set, Node parses every root certificate as it starts, and the tests start it hundreds of
// times. They reach only loopback, with certificates of their own.
delete process.env.NODE_EXTRA_CA_CERTS;

const projects = Object.entries(testSets(import.meta.dirname)).map(([name, include]) => ({
  test: {
    name,
    include,
    // Files that share a process also share its loaded modules and its optimised code.
    isolate: name.endsWith('-isolated'),
    setupFiles: ['scripts/test/restore-globals.js'],
    tags: [{ name: 'slow', description: 'Left out of npm run test:unit.' }],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests exercise the build as Node loads it for users, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
}));

export default defineConfig({
  test: {
    // They start in the order of their names, so the long integration files go first.
    projects,
    // One more than there are cores, since part of a test is waiting.
    maxWorkers: Math.min(availableParallelism() + 1, MAX_WORKERS),
  },
});
