import type { Payload } from '../payload.js';

/** The gate puts it around the script. */
declare const POSTERN_PAYLOAD: Payload;

export const payload = POSTERN_PAYLOAD;
