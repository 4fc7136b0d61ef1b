import { join } from 'node:path';
import { bindgenCrate, hashCrates } from '../lib/cargo.js';
import { cache } from '../lib/paths.js';
import { prependToPath, run } from '../lib/programs.js';
import { say } from '../lib/script.js';
import { installOnce } from './cache.js';

/** Changes with the source and the lock file of postern-bindgen. */
export const bindgenVersion = () => hashCrates([bindgenCrate]).slice(0, 12);

/** Puts postern-bindgen on PATH, building it from its own lock file if the cache lacks it. */
export async function setUpWasmTools() {
  const folder = join(cache, `bindgen-${bindgenVersion()}`);
  await installOnce(folder, () => {
    say(`building postern-bindgen into ${folder} (under a minute, once)`);
    const install = ['cargo', 'install', '--locked', '--debug', '--path', bindgenCrate];
    // Or cargo advises the user to add the folder to PATH.
    const env = { PATH: `${process.env.PATH}:${join(folder, 'bin')}` };
    // One core is left to the modules, which compile meanwhile and take longer.
    return run([...install, '--jobs=-1', '--root', folder], { env });
  });
  prependToPath(join(folder, 'bin'));
}
