import { readFileSync } from 'node:fs';

const read = (name) =>
  readFileSync(new URL(`../wasm-core/onion/vectors/${name}`, import.meta.url), 'utf8');
const [entry] = JSON.parse(read('index.json')).descriptors;

/** A descriptor that tor made, and its service. */
export const vector = {
  text: read(entry.file),
  address: entry.onion_address,
  secret: Buffer.from(entry.expanded_secret_key_hex, 'hex'),
  blindedKey: Buffer.from(entry.blinded_key_hex, 'hex'),
  period: entry.period_number,
  minutes: entry.period_length_minutes,
  now: entry.captured_at_unix,
};
