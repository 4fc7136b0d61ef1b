import { GATE_PREFIX } from '../../../../sdk-ts/wire/names.js';
import { KEEP_HEADER, KEEP_PARAMETER, type KeepStatus, parseKeepStatus } from '../keep-status.js';

/** A circuit can die without a word. */
const ANSWER_MS = 20_000;

/** Renews the pass, and says how it stands. Undefined if the gate does not answer. */
export async function askGate(): Promise<KeepStatus | undefined> {
  try {
    const init = { cache: 'no-store', signal: AbortSignal.timeout(ANSWER_MS) } as const;
    const { headers } = await fetch(`${GATE_PREFIX}pass?${KEEP_PARAMETER}`, init);
    return parseKeepStatus(headers.get(KEEP_HEADER));
  } catch {
    return undefined;
  }
}
