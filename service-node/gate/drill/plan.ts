/** What a drill will do, and the bounds that no flag or setting can lift. */

import { invalid } from '../../../sdk-ts/errors.js';
import { connectionCap } from '../../common/http/open-files.js';
import { NO_NAME } from '../http/request-name.js';
import { checkPrices } from '../settings/checks.js';
import { flagOf, type GivenSettings, GROUPS, type Name } from '../settings/schema.js';
import { checkTarget } from './target.js';

export const FLOODS = ['pages', 'programs', 'readers', 'paying'] as const;
export type FloodKind = (typeof FLOODS)[number];

export const VISITORS = ['holder', 'newcomer', 'scriptless'] as const;
export type VisitorKind = (typeof VISITORS)[number];

export const MAX_PATHS = 5;
export const FLOOD_SECONDS = { least: 2, usual: 10, most: 60 };
/** Requests a second in a flood, over all paths. */
export const MAX_FLOOD_RATE = 1000;
/** While a path's capacity is measured. */
export const RAMP = { mostAtOnce: 64, requestsInStep: 2000 };
/** A response that is longer is taken never to end. */
export const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
const MAX_CONNECTIONS = 256;

/** In seconds. */
const TIMES = {
  /** For one response of a site that the drill is not flooding. */
  answer: 10,
  /** For one step in measuring a path, at least, and for all of them, at most. */
  step: 0.6,
  ramp: 15,
  /** For the site to answer again after a load. */
  recovery: 20,
  /** Until a visitor gives up, beyond what the page takes when the site is calm. */
  patience: { holder: 10, newcomer: 15, scriptless: 20 } satisfies Record<VisitorKind, number>,
};

/** Only these are taken from the real gate. None of them names a file, a store or a listener. */
const REHEARSED = [
  ...(Object.keys({ ...GROUPS['Admission:'], ...GROUPS['Tokens:'] }) as Name[]),
  ...(['upstreamTimeout', 'trustForwarded', 'rules', 'members'] as const),
];

export interface Plan {
  upstream: URL;
  /** The `Host` header. */
  host: string;
  settings: GivenSettings;
  paths: string[];
  floods: FloodKind[];
  /** How long visitors arrive in each flood. It goes on until the last has an outcome. */
  floodSeconds: number;
  /** The most that a flood holds open. */
  connections: number;
  times: typeof TIMES;
  /** The drill is stopped at this time, whatever it is doing. */
  maxSeconds: number;
}

export interface Choices {
  host?: string | undefined;
  paths?: string[] | undefined;
  floods?: FloodKind[] | undefined;
  seconds?: number | undefined;
}

/** Throws unless the site may be drilled. It contacts nothing. */
export function makePlan(given: GivenSettings, choices: Choices = {}): Plan {
  const { upstream } = given;
  if (upstream === undefined) {
    throw invalid(
      given.check
        ? "with --check the gate does not know the site's address: add --upstream"
        : "give --upstream, the site's own address, or --config, the settings of its gate",
    );
  }
  checkTarget(upstream, given);
  checkPrices(given, flagOf);
  const host = choices.host ?? given.site ?? given.onionAddress ?? (upstream.host || NO_NAME);
  if (!URL.canParse(`http://${host}`))
    throw invalid(`no browser could ask for ${host}: correct --site`);
  const paths = [...new Set(choices.paths ?? ['/'])];
  if (paths.length > MAX_PATHS) throw invalid(`give --path at most ${MAX_PATHS} times`);
  const floods = FLOODS.filter((kind) => choices.floods?.includes(kind) ?? true);
  const floodSeconds = Math.min(choices.seconds ?? FLOOD_SECONDS.usual, FLOOD_SECONDS.most);
  const forPaths = paths.length * (TIMES.answer + TIMES.ramp + TIMES.recovery);
  const forFloods = floods.length * (floodSeconds + TIMES.patience.scriptless + TIMES.recovery);
  return {
    upstream,
    host,
    settings: Object.fromEntries(REHEARSED.map((name) => [name, given[name]])),
    paths,
    floods,
    floodSeconds,
    // The floods' own ends of the connections are in this process too.
    connections: Math.min(MAX_CONNECTIONS, Math.floor(connectionCap() / 2)),
    times: TIMES,
    maxSeconds: 60 * Math.ceil((forPaths + forFloods) / 60),
  };
}
