import type { Cargo } from '../cargo.js';

/** The gate puts it around the script. */
declare const POSTERN_CARGO: Cargo;

export const cargo = POSTERN_CARGO;
