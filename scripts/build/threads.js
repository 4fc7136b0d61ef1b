const FOUR_GIB = 2 ** 32;
const THREAD_SYMBOLS = ['__wasm_init_tls', '__tls_size', '__tls_align', '__tls_base'];

/**
 * What a module needs in order to share its memory between threads. Rust's own standard library for
 * WebAssembly has no atomics, so it is built again, which stable Rust allows only with this variable.
 */
export const THREADED = {
  rustFlags: [
    '-Ctarget-feature=+atomics',
    ...['--shared-memory', '--import-memory', `--max-memory=${FOUR_GIB}`]
      .concat(THREAD_SYMBOLS.map((symbol) => `--export=${symbol}`))
      .map((argument) => `-Clink-arg=${argument}`),
  ],
  cargoFlags: ['-Zbuild-std=panic_abort,std'],
  env: { RUSTC_BOOTSTRAP: '1' },
  // In a shared folder, that variable would make cargo rebuild every macro for the next module.
  folder: 'target/threaded',
};
