import type { TorControl } from './control.js';
import { TorError } from './errors.js';
import { bareAddress } from './hooks.js';
import type { ReplyLine } from './replies.js';

/** Enough for tor to try several relays, each on a new circuit. */
const TIMEOUT_MS = 60_000;
/** Tor asks the next relay at once. When it has none left, it usually says nothing. */
const SILENCE_MS = 3000;

/**
 * Has tor ask the network for the descriptor of `address`, in the period that its consensus is in.
 * Resolves to the text as the relay sent it, unchecked, or to undefined if none came. Each relay
 * holds another encryption of the same revision. Calls may overlap.
 */
export async function fetchDescriptor(
  control: TorControl,
  address: string,
  timeoutMs = TIMEOUT_MS,
): Promise<string | undefined> {
  const name = bareAddress(address);

  let finish: (outcome?: string | TorError) => void = () => {};
  const finished = new Promise<string | TorError | undefined>((resolve) => {
    finish = resolve;
  });
  // An empty body is one relay's failure, after which tor asks the next.
  const onContent = ([line]: ReplyLine[]): void => {
    if (line?.text.split(' ')[1] === name && line.block?.trim()) finish(line.block);
  };
  let asking = 0;
  let silence: NodeJS.Timeout | undefined;
  const watchSilence = (): void => {
    clearTimeout(silence);
    if (asking <= 0) silence = setTimeout(finish, SILENCE_MS);
  };
  const onProgress = ([line]: ReplyLine[]): void => {
    const [, action, subject, ...details] = line?.text.split(' ') ?? [];
    if (subject !== name || (action !== 'REQUESTED' && action !== 'FAILED')) return;
    if (details.includes('REASON=QUERY_NO_HSDIR')) finish();
    // A service's own tor also reports uploads that fail.
    if (!details.includes('REASON=UPLOAD_REJECTED')) asking += action === 'REQUESTED' ? 1 : -1;
    watchSilence();
  };

  const timer = setTimeout(finish, timeoutMs);
  const undo: (() => unknown)[] = [() => clearTimeout(timer), control.onEnd(finish)];
  try {
    undo.push(await control.subscribe('HS_DESC_CONTENT', onContent));
    undo.push(await control.subscribe('HS_DESC', onProgress));
    await control.command(`HSFETCH ${name}`);
    watchSilence();
    const outcome = await finished;
    if (outcome instanceof TorError) throw outcome;
    return outcome;
  } finally {
    await Promise.allSettled(undo.map((step) => step()));
    clearTimeout(silence);
  }
}
