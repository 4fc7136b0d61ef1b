/** Runs once in Playwright's main process. Its workers inherit the variables that are set here. */

import { runFolder } from './run-folder.js';
import { serveSharedNetwork } from './shared-network.js';

export default async function globalSetup(): Promise<() => Promise<void>> {
  process.env.POSTERN_TEST_RUN_FOLDER = runFolder();
  // No test needs these, and each of some hundred Node processes would parse them as it starts.
  delete process.env.NODE_EXTRA_CA_CERTS;
  // Specs are plain JavaScript, and Playwright's loader would take each import to another thread.
  process.env.PW_DISABLE_TS_ESM = '1';
  return serveSharedNetwork();
}
