/** A folder that behaves as Gramine's /dev/attestation does, with quotes under a test root. */

import { execFileSync } from 'node:child_process';
import { closeSync, constants, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Built by `npm test`, `npm run e2e` and `npm run enclave`. */
export const ENCLAVE = fileURLToPath(new URL('../../../enclave/postern-enclave', import.meta.url));
export const MEASUREMENT = '5e'.repeat(32);

/** `claims` go into each quote, and `sealingKey` stands for the machine. */
export function mockGramine(folder, root, { sealingKey = 'sixteen bytes...', ...claims } = {}) {
  const [reportFile, quotePipe, collateral] = ['user_report_data', 'quote', 'collateral.json'].map(
    (name) => join(folder, name),
  );
  mkdirSync(join(folder, 'keys'), { recursive: true });
  writeFileSync(join(folder, 'attestation_type'), 'dcap');
  writeFileSync(join(folder, 'keys/_sgx_mrenclave'), sealingKey);
  writeFileSync(reportFile, '');
  writeFileSync(collateral, JSON.stringify(root.collateral));
  execFileSync('mkfifo', [quotePipe]);

  const timer = setInterval(() => {
    const reportData = readFileSync(reportFile);
    if (reportData.length === 0) return;
    let pipe;
    try {
      pipe = openSync(quotePipe, constants.O_WRONLY | constants.O_NONBLOCK);
    } catch {
      // Nobody is reading yet.
      return;
    }
    writeFileSync(reportFile, '');
    writeFileSync(pipe, root.quote({ measurement: MEASUREMENT, reportData, ...claims }));
    closeSync(pipe);
  }, 20);
  return { command: `${ENCLAVE} gramine ${folder}`, collateral, close: () => clearInterval(timer) };
}
