/** The live page's script: holds the secret, asks the gate each second, and passes on clicks. */

import type { Live } from '../routes.js';
import { byId, setText, show } from './view.js';

const POLL_MS = 1000;
const TIMEOUT_MS = 10_000;
/** In `sessionStorage`, which belongs to this tab and this port alone. */
const SECRET = 'postern-admin-secret';

/** Why the last click had no effect. It stays until the next one. */
let failedOrder = '';
let latest: Live | undefined;

/** A fragment is never sent, in a request or a Referer. It is taken out of the address at once. */
function takeSecretFromAddress(): void {
  const secret = location.hash.slice(1);
  if (/^[0-9a-f]{64}$/i.test(secret)) sessionStorage.setItem(SECRET, secret);
  history.replaceState(null, '', location.pathname);
}

async function ask(method: string, path: string, body?: string): Promise<Response> {
  const secret = sessionStorage.getItem(SECRET);
  const headers = { authorization: `Bearer ${secret}` };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(path, { method, headers, body, signal }).catch(() => {
    throw new Error('The gate does not answer.');
  });
  if (response.ok) return response;
  if (response.status !== 401) throw new Error(`The gate refused: ${await response.text()}`);
  if (sessionStorage.getItem(SECRET) === secret) sessionStorage.removeItem(SECRET);
  throw new Error("That is not this gate's admin secret.");
}

function setLocked(isLocked: boolean): void {
  byId('unlock').hidden = !isLocked;
  byId('board').hidden = isLocked;
  byId('modes').hidden = isLocked;
}

async function refresh(): Promise<void> {
  if (sessionStorage.getItem(SECRET) === null) return setLocked(true);
  try {
    const live: Live = await (await ask('GET', '/page/live')).json();
    setLocked(false);
    latest = live;
    show(live);
    byId('board').className = '';
    setText('problem', failedOrder);
  } catch (error) {
    if (sessionStorage.getItem(SECRET) === null) setLocked(true);
    byId('board').className = 'stale';
    document.title = 'Postern';
    setText('problem', (error as Error).message);
  }
}

async function order(method: string, path: string, body?: string): Promise<void> {
  failedOrder = await ask(method, path, body).then(
    () => '',
    (error: Error) => `Your last click failed. ${error.message}`,
  );
  await refresh();
}

byId('unlock').addEventListener('submit', (event) => {
  event.preventDefault();
  const input = byId('secret') as HTMLInputElement;
  sessionStorage.setItem(SECRET, input.value.trim());
  input.value = '';
  void refresh();
});
byId('modes').addEventListener('click', ({ target }) => {
  if (target instanceof HTMLButtonElement) void order('PUT', '/mode', target.value);
});
document.getElementById('flood')?.addEventListener('click', () => {
  if (byId('flood').getAttribute('aria-disabled') !== 'true') void order('POST', '/page/flood');
});
addEventListener('resize', () => latest && show(latest));
addEventListener('hashchange', takeSecretFromAddress);

takeSecretFromAddress();
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
