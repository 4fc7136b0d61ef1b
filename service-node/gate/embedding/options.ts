import * as v from 'valibot';
import { messageOf, PosternError } from '../../../sdk-ts/errors.js';
import { MAX_PRICE } from '../../../sdk-ts/wire/work.js';
import { parseSite } from '../http/visit.js';
import { MODES, type Mode } from '../policy/policy.js';
import type { Rule } from '../rules.js';
import { DEFAULTS } from '../settings/defaults.js';
import { parseRedisUrl } from '../store/redis-url.js';

/** Each but `log` means what the `postern gate` setting of that name does. */
export interface GateOptions {
  /** A folder for the secret and the spent tokens. It is made if missing. */
  data: string;
  secretFile?: string | undefined;
  /** A Redis URL, for gates on several hosts. */
  store?: string | undefined;
  /** The one name that is served. Any other gets 421. */
  site?: string | undefined;
  /** The server is behind your own proxy, whose `X-Forwarded-*` headers the app may see. */
  trustForwarded?: boolean;
  mode?: Mode;
  rules?: readonly Rule[];
  price?: number | undefined;
  priceFloor?: number;
  priceCeiling?: number;
  maxInFlight?: number | undefined;
  passSeconds?: number;
  passRequests?: number;
  passConcurrency?: number;
  memberTokens?: number;
  /** Takes a line for the operator. By default they go to standard error. */
  log?: ((message: string) => void) | undefined;
}

function whole(least: number, most = 1_000_000) {
  const message = `must be a whole number from ${least} to ${most}`;
  const isInRange = (it: number): boolean => Number.isInteger(it) && it >= least && it <= most;
  return v.optional(v.pipe(v.number(message), v.check(isInRange, message)));
}

function text(message: string, pattern = /./) {
  return v.pipe(v.string(message), v.regex(pattern, message));
}

function fields<Entries extends v.ObjectEntries>(entries: Entries) {
  return v.strictObject(entries, ({ expected, path }) => {
    if (expected === 'never') return 'is not known';
    return path ? 'is required' : 'must be an object';
  });
}

const RULE = fields({
  path: text('must begin with /, and may have * only at its end', /^\/[^*?]*\*?$/),
  methods: v.optional(v.array(text('must be in upper case', /^[A-Z-]+$/), 'must be a list')),
  token: v.optional(v.picklist(['exempt', 'required'], 'must be exempt or required')),
  cost: whole(1),
});

const SITE = 'must be a name such as NAME.onion';

const OPTIONS = fields({
  data: text('must be a path'),
  secretFile: v.optional(text('must be a path')),
  store: v.optional(text('must be a URL')),
  site: v.optional(v.pipe(text(SITE), v.transform(parseSite), v.string(SITE))),
  trustForwarded: v.optional(v.boolean('must be true or false')),
  mode: v.optional(v.picklist(MODES, `must be one of ${MODES.join(', ')}`)),
  rules: v.optional(v.array(RULE, 'must be a list')),
  price: whole(0, MAX_PRICE),
  priceFloor: whole(1, MAX_PRICE),
  priceCeiling: whole(1, MAX_PRICE),
  maxInFlight: whole(1),
  passSeconds: whole(1, 86_400),
  passRequests: whole(1),
  passConcurrency: whole(1),
  memberTokens: whole(1),
  log: v.optional(v.function('must be a function')),
});

/** A checked copy. No message quotes a value, which could be a password. */
export function checkOptions(given: GateOptions): GateOptions {
  const { success, output, issues } = v.safeParse(OPTIONS, given);
  if (!success) throw invalid(`${v.getDotPath(issues[0]) ?? 'the options'} ${issues[0].message}`);
  const { priceFloor = DEFAULTS.priceFloor, priceCeiling = DEFAULTS.priceCeiling, store } = output;
  if (priceFloor > priceCeiling) throw invalid('priceFloor is above priceCeiling');
  try {
    if (store !== undefined) parseRedisUrl(store);
  } catch (error) {
    throw invalid(messageOf(error));
  }
  return output;
}

function invalid(reason: string): PosternError {
  return new PosternError('invalid-argument', `createGate: ${reason}`);
}
