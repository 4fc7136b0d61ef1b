/** The live page's script: holds the secret, asks the gate each second, and passes on clicks. */

import type { Live } from '../routes.js';
import { authorize, challengePath, parseChallenge, runKey } from './proof.js';
import { byId, formatTime, setText, show, showCharts, showStale } from './view.js';

const POLL_MS = 1000;
const TIMEOUT_MS = 10_000;
/** A gate that hangs, or a tunnel that has, gives no error for a long time. */
const STALE_MS = 3000;
const CLICK_FAILURE_MS = 8000;
/** As long as the charts are short of their full span. */
const RESTART_NOTICE_MS = 300_000;
const SILENT = 'The gate does not answer.';
/**
 * In `sessionStorage`, so that a reload needs no secret. Whoever has the port at a reload can read
 * that, so it holds only a key that ends with the gate's process.
 */
const RUN_KEY = 'postern-run-key';

let secret: string | undefined;
/** Why the last click had no effect. */
let clickFailure: { text: string; at: number } | undefined;
/** By the wall clock, which goes on while the computer sleeps. */
let latest: { live: Live; at: number } | undefined;
let restartSeenAt = -Infinity;

const isLocked = (): boolean => secret === undefined && sessionStorage.getItem(RUN_KEY) === null;

/** A fragment is never sent, in a request or a Referer. It is taken out of the address at once. */
function takeSecretFromAddress(): void {
  const given = location.hash.slice(1);
  if (/^[0-9a-f]{64}$/i.test(given)) secret = given;
  history.replaceState(null, '', location.pathname);
}

async function send(path: string, init?: RequestInit): Promise<{ ok: boolean; text: string }> {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(path, { ...init, signal, redirect: 'error' });
    return { ok: response.ok, text: await response.text() };
  } catch {
    throw new Error(SILENT);
  }
}

/** The `Authorization` for one request, once the listener has proved itself. */
async function authorizationFor(method: string, path: string, body?: string): Promise<string> {
  const [used, question] = [secret, challengePath()];
  const challenge = parseChallenge((await send(question)).text);
  if (challenge === undefined) throw new Error('What answers on this port is not the gate.');
  const key = used ? await runKey(used, challenge.run) : (sessionStorage.getItem(RUN_KEY) ?? '');
  const authorization = await authorize(key, question, challenge, { method, path, body });
  if (authorization !== undefined) {
    sessionStorage.setItem(RUN_KEY, key);
    return authorization;
  }
  if (secret === used) {
    secret = undefined;
    sessionStorage.removeItem(RUN_KEY);
  }
  if (used) throw new Error("That is not this gate's admin secret.");
  throw new Error('The gate has restarted. Give the secret again.');
}

async function ask(method: string, path: string, body?: string): Promise<string> {
  const headers = { authorization: await authorizationFor(method, path, body) };
  const { ok, text } = await send(path, { method, headers, body });
  if (ok) return text;
  throw new Error(`The gate refused: ${text}`);
}

function setLocked(locked: boolean): void {
  byId('unlock').hidden = !locked;
  byId('board').hidden = locked;
  byId('modes').hidden = locked;
}

async function refresh(): Promise<void> {
  if (isLocked()) return setLocked(true);
  const watch = setInterval(() => showTrouble(SILENT), STALE_MS);
  try {
    showNews(JSON.parse(await ask('GET', '/page/live')));
  } catch (error) {
    showTrouble((error as Error).message);
  } finally {
    clearInterval(watch);
  }
}

function showNews(live: Live): void {
  const [at, { startedAt }] = [Date.now(), live.status];
  if (latest && latest.live.status.startedAt !== startedAt) restartSeenAt = at;
  latest = { live, at };
  setLocked(false);
  show(live);
  const restart = `The gate restarted at ${formatTime(startedAt)}. The charts and totals begin again there.`;
  setText('notice', at - restartSeenAt < RESTART_NOTICE_MS ? restart : '');
  setText(
    'problem',
    clickFailure && at - clickFailure.at < CLICK_FAILURE_MS ? clickFailure.text : '',
  );
}

function showTrouble(message: string): void {
  if (latest) showStale(Date.now() - latest.at);
  if (isLocked()) {
    setLocked(true);
    document.title = 'Postern';
  }
  setText('notice', '');
  setText('problem', message);
}

async function command(method: string, path: string, body?: string): Promise<void> {
  clickFailure = await ask(method, path, body).then(
    () => undefined,
    (error: Error) => ({ text: `Your last click failed. ${error.message}`, at: Date.now() }),
  );
  if (clickFailure) setText('problem', clickFailure.text);
  await refresh();
}

byId('unlock').addEventListener('submit', (event) => {
  event.preventDefault();
  const input = byId('secret') as HTMLInputElement;
  secret = input.value.trim();
  input.value = '';
  void refresh();
});
byId('modes').addEventListener('click', ({ target }) => {
  if (target instanceof HTMLButtonElement) void command('PUT', '/mode', target.value);
});
document.getElementById('start-flood')?.addEventListener('click', () => {
  if (byId('start-flood').getAttribute('aria-disabled') !== 'true')
    void command('POST', '/page/flood');
});
addEventListener('resize', () => latest && showCharts(latest.live.samples));
addEventListener('hashchange', takeSecretFromAddress);

takeSecretFromAddress();
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
