/**
 * How the page and the commands use the admin secret over a port without sending it. Any local user
 * may have taken the port, so the listener proves itself first, and then gets one signed request:
 *
 *     key    = HMAC(secret, ["run", run])                run is random for each process of a gate
 *     proof  = HMAC(key, ["gate", question, ticket])     question is a path with the client's nonce
 *     header = Postern TICKET.HMAC(key, ["request", ticket, method, path, body])
 *
 * A ticket works once. Nothing is bound to the port, since a tunnel changes it.
 * This runs in Node as well as in the page, hence WebCrypto.
 */

export interface Challenge {
  run: string;
  ticket: string;
  proof: string;
}

interface SignedRequest {
  method: string;
  path: string;
  body?: string | undefined;
}

export const CHALLENGE_PATH = '/challenge';

const HMAC = { name: 'HMAC', hash: 'SHA-256' };
const utf8 = (text: string) => new TextEncoder().encode(text);

export function challengePath(): string {
  return `${CHALLENGE_PATH}?nonce=${randomHex()}`;
}

export function randomHex(): string {
  return toHex(crypto.getRandomValues(new Uint8Array(16)));
}

export function parseChallenge(text: string): Challenge | undefined {
  try {
    const { run, ticket, proof }: Challenge = JSON.parse(text);
    const isWord = (it: unknown): boolean => typeof it === 'string' && /^[\w-]{1,128}$/.test(it);
    return [run, ticket, proof].every(isWord) ? { run, ticket, proof } : undefined;
  } catch {
    return undefined;
  }
}

export function runKey(secret: string, run: string): Promise<string> {
  return sign(secret.toLowerCase(), ['run', run]);
}

export function proofFor(key: string, question: string, ticket: string): Promise<string> {
  return sign(key, ['gate', question, ticket]);
}

/** The `Authorization` header for `request`, or undefined if the listener has not proved itself. */
export async function authorize(
  key: string,
  question: string,
  { ticket, proof }: Challenge,
  request: SignedRequest,
): Promise<string | undefined> {
  if (!(await verify(key, ['gate', question, ticket], proof))) return undefined;
  return `Postern ${ticket}.${await sign(key, signedParts(ticket, request))}`;
}

/** What a request's signature covers. */
export function signedParts(ticket: string, { method, path, body = '' }: SignedRequest): string[] {
  return ['request', ticket, method, path, body];
}

async function sign(key: string, parts: string[]): Promise<string> {
  const mac = await crypto.subtle.sign(HMAC, await importKey(key), utf8(JSON.stringify(parts)));
  return toHex(new Uint8Array(mac));
}

/** WebCrypto compares in constant time. */
export async function verify(key: string, parts: string[], mac: string): Promise<boolean> {
  if (key === '' || !/^[0-9a-f]{64}$/.test(mac)) return false;
  const bytes = Uint8Array.from(mac.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
  return crypto.subtle.verify(HMAC, await importKey(key), bytes, utf8(JSON.stringify(parts)));
}

function importKey(key: string): Promise<CryptoKey> {
  return crypto.subtle.importKey('raw', utf8(key), HMAC, false, ['sign', 'verify']);
}

function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}
