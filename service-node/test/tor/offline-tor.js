import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { joiningLines } from '#service/demo/tor-network/torrc.js';
import { Program } from '#service/tor/program.js';
import { scratchFolder } from '../support/folder.js';
import { until } from '../support/http.js';

const NOBODY = { orPort: 1, dirPort: 2, v3Identity: 'A'.repeat(40), fingerprint: 'B'.repeat(40) };

export const OFFLINE_LINES = `${joiningLines(NOBODY)}DisableNetwork 1\n`;

/** A real tor with its network off and an authority that does not exist. `lines` gets its folder. */
export async function startOfflineTor(lines) {
  const folder = scratchFolder();
  const [torrc, empty, path] = ['torrc', 'empty', 'control'].map((name) => join(folder, name));
  const own = [
    'SocksPort 0',
    `DataDirectory ${folder}/data`,
    `GeoIPFile ${empty}`,
    `GeoIPv6File ${empty}`,
    `ControlPort unix:${path}`,
    'CookieAuthentication 1',
    `__OwningControllerProcess ${process.pid}`,
  ];
  writeFileSync(empty, '');
  writeFileSync(torrc, `${OFFLINE_LINES}${own.join('\n')}\n${lines(folder)}\n`);
  const program = new Program('tor', ['--defaults-torrc', empty, '-f', torrc]);
  onTestFinished(() => program.kill());
  let failure;
  void program.ended.then((error) => {
    failure = error;
  });
  await until(() => failure || program.log.includes('Bootstrapped 0%'));
  if (failure) throw failure;
  return { folder, torrc, torControl: { path } };
}
