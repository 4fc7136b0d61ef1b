import { buildEnclave } from './build/enclave.js';
import { script } from './lib/script.js';
import { setUpRust } from './setup/rust.js';

await script(async () => {
  console.log(await buildEnclave(await setUpRust()));
});
