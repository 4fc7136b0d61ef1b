/** The live page's script: holds the secret, asks the gate each second, and passes on clicks. */

import type { Live } from '../routes.js';
import { authorize, challengePath, parseChallenge, runKey } from './proof.js';
import { byId, setText, show } from './view.js';

const POLL_MS = 1000;
const TIMEOUT_MS = 10_000;
/**
 * In `sessionStorage`, so that a reload needs no secret. Whoever has the port at a reload can read
 * that, so it holds only a key that ends with the gate's process.
 */
const RUN_KEY = 'postern-run-key';

let secret: string | undefined;
/** Why the last click had no effect. It stays until the next one. */
let clickFailure = '';
let latest: Live | undefined;

const isLocked = (): boolean => secret === undefined && sessionStorage.getItem(RUN_KEY) === null;

/** A fragment is never sent, in a request or a Referer. It is taken out of the address at once. */
function takeSecretFromAddress(): void {
  const given = location.hash.slice(1);
  if (/^[0-9a-f]{64}$/i.test(given)) secret = given;
  history.replaceState(null, '', location.pathname);
}

function send(path: string, init?: RequestInit): Promise<Response> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  return fetch(path, { ...init, signal, redirect: 'error' }).catch(() => {
    throw new Error('The gate does not answer.');
  });
}

/** The `Authorization` for one request, once the listener has proved itself. */
async function authorizationFor(method: string, path: string, body?: string): Promise<string> {
  const [used, question] = [secret, challengePath()];
  const challenge = parseChallenge(await (await send(question)).text());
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

async function ask(method: string, path: string, body?: string): Promise<Response> {
  const headers = { authorization: await authorizationFor(method, path, body) };
  const response = await send(path, { method, headers, body });
  if (response.ok) return response;
  throw new Error(`The gate refused: ${await response.text()}`);
}

function setLocked(locked: boolean): void {
  byId('unlock').hidden = !locked;
  byId('board').hidden = locked;
  byId('modes').hidden = locked;
}

async function refresh(): Promise<void> {
  if (isLocked()) return setLocked(true);
  try {
    const live: Live = await (await ask('GET', '/page/live')).json();
    setLocked(false);
    latest = live;
    show(live);
    byId('board').className = '';
    setText('problem', clickFailure);
  } catch (error) {
    if (isLocked()) setLocked(true);
    byId('board').className = 'stale';
    document.title = 'Postern';
    setText('problem', (error as Error).message);
  }
}

async function command(method: string, path: string, body?: string): Promise<void> {
  clickFailure = await ask(method, path, body).then(
    () => '',
    (error: Error) => `Your last click failed. ${error.message}`,
  );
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
document.getElementById('flood')?.addEventListener('click', () => {
  if (byId('flood').getAttribute('aria-disabled') !== 'true') void command('POST', '/page/flood');
});
addEventListener('resize', () => latest && show(latest));
addEventListener('hashchange', takeSecretFromAddress);

takeSecretFromAddress();
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
