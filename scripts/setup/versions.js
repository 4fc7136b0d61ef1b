export const RUST_VERSION = '1.96.0';
export const BINARYEN_VERSION = 121;

export const WASM_TARGET = 'wasm32-unknown-unknown';
export const WASM_FEATURES = '-Ctarget-feature=+simd128';
