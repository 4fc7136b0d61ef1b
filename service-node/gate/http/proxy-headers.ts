/** Headers that a site trusts to come from its proxy. A visitor may not set them. */

/** Who is asking, and how. The operator's own proxy may set these. */
const ABOUT_THE_CLIENT = [
  'cf-connecting-ip',
  'client-ip',
  'forwarded',
  'forwarded-for',
  'front-end-https',
  'remote-addr',
  'remote-user',
  'script-name',
  'true-client-ip',
  'x-client-ip',
  'x-cluster-client-ip',
  'x-forwarded',
  'x-forwarded-for',
  'x-forwarded-host',
  'x-forwarded-method',
  'x-forwarded-port',
  'x-forwarded-prefix',
  'x-forwarded-proto',
  'x-forwarded-scheme',
  'x-forwarded-server',
  'x-forwarded-ssl',
  'x-forwarded-uri',
  'x-host',
  'x-original-forwarded-for',
  'x-originating-ip',
  'x-real-ip',
  'x-remote-addr',
  'x-remote-ip',
  'x-remote-user',
  'x-scheme',
  'x-script-name',
  'x-url-scheme',
  'x-webauth-user',
];

/** These take a request past the gate's rules, or, as `Proxy` does under CGI, redirect the site's own. */
const OVERRIDES = [
  'proxy',
  'x-http-method',
  'x-http-method-override',
  'x-method-override',
  'x-original-host',
  'x-original-method',
  'x-original-uri',
  'x-original-url',
  'x-rewrite-url',
];

/** The usual spellings, for a front server that can remove headers only by name. */
export const PROXY_HEADERS: ReadonlySet<string> = new Set([...ABOUT_THE_CLIENT, ...OVERRIDES]);

/** From RFC 5737's range for examples. Without it, a site that trusts its proxy sees localhost. */
export const VISITOR_ADDRESS = '192.0.2.1';

/** CGI and its successors read any punctuation in a name as a hyphen. */
function inAnySpelling(names: string[]): RegExp {
  return new RegExp(`^(?:${names.join('|').replaceAll('-', '[^a-z0-9]')})$`);
}

const CLIENT_NAMES = inAnySpelling([...ABOUT_THE_CLIENT, 'x-forwarded-.*']);
const OVERRIDE_NAMES = inAnySpelling(OVERRIDES);

/** Connections from the gate's own tor, which `--trust-forwarded` can never mean. */
export const straightFromTor = new WeakSet<object>();

/** `name` is in lower case. A trusted proxy writes hyphens, so other spellings are still a visitor's. */
export function isUntrusted(name: string, trustForwarded: boolean): boolean {
  if (CLIENT_NAMES.test(name)) return !trustForwarded || /[^a-z0-9-]/.test(name);
  return OVERRIDE_NAMES.test(name);
}
