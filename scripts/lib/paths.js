import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const root = resolve(import.meta.dirname, '../..');
export const dist = join(root, 'dist');
export const wasmCore = join(root, 'wasm-core');
export const benchPeers = join(root, 'bench/peers');
export const posternCommand = join(dist, 'service-node/cli/main.js');

export const cargoHome = resolve(process.env.CARGO_HOME || join(homedir(), '.cargo'));

/** Where set-up keeps its tools, so that every clone shares them. */
export const cache = resolve(
  process.env.POSTERN_CACHE ||
    join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'postern'),
);
