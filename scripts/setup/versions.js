export const RUST_VERSION = '1.96.0';

export const WASM_TARGET = 'wasm32-unknown-unknown';
export const WASM_FEATURES = '-Ctarget-feature=+simd128';

export const GITEA_VERSION = '1.25.5';
export const PYPI_VERSIONS = {
  jupyterlab: '4.7.0',
  onionbalance: '0.2.4',
  radicale: '3.9.4',
  vdirsyncer: '0.21.0',
};
