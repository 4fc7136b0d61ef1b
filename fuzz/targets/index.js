import { backends } from './backends.js';
import { gate } from './gate.js';
import { operator } from './operator.js';
import { patchedTor } from './patched-tor.js';
import { relays } from './relays.js';
import { stored } from './stored.js';
import { wire } from './wire.js';

/** @type {Record<string, import('../target.js').Target>} */
export const TARGETS = {
  ...wire,
  ...gate,
  ...operator,
  ...stored,
  ...patchedTor,
  ...backends,
  ...relays,
};
