import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Result } from '../measure.js';
import { PROFILES } from './profiles.js';

const ONE_PROFILE = fileURLToPath(new URL('./one-profile.js', import.meta.url));

/** Each in a process of its own, whose peak memory is then that profile's. */
export async function* privateLookups(): AsyncGenerator<Result> {
  for (const number of PROFILES.keys()) {
    const output = execFileSync(process.execPath, [ONE_PROFILE, String(number)], {
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    yield* JSON.parse(output);
  }
}
