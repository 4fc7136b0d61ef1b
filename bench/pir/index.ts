import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describeEngine, engineInUse } from '../../service-node/common/native.js';
import { type Result, race } from '../measure.js';
import { PROFILES, type Profile } from './profiles.js';
import { BUILDS, FilledTable } from './table.js';

const ONE_PROFILE = fileURLToPath(new URL('./one-profile.js', import.meta.url));
const TIMES_WEBASSEMBLY = 2.5;

/** Each in a process of its own, whose peak memory is then that profile's. */
export async function* privateLookups(): AsyncGenerator<Result> {
  for (const number of PROFILES.keys()) {
    for (const build of BUILDS) {
      const output = execFileSync(process.execPath, [ONE_PROFILE, String(number), build], {
        encoding: 'utf8',
        stdio: ['ignore', 'pipe', 'inherit'],
      });
      yield* JSON.parse(output);
    }
  }
}

export async function* bothBuilds(): AsyncGenerator<Result> {
  const profile = PROFILES[0] as Profile;
  const native = await FilledTable.of(profile, 'native');
  const wasm = await FilledTable.of(profile, 'WebAssembly');
  const title = `PIR server, ${profile.name}, ${describeEngine(engineInUse())} against WebAssembly`;
  const both = (atOnce: number) =>
    [() => native.lookUp('server', atOnce), () => wasm.lookUp('server', atOnce)] as const;
  yield await race(title, ...both(1));
  yield await race(`${title}, eight queries at once`, ...both(8), TIMES_WEBASSEMBLY);
}
