import type { Load } from '../attack.js';
import {
  browsers,
  type Hold,
  heads,
  held,
  likeGit,
  paying,
  unfinishedBody,
  unreadDownload,
  unusedTickets,
} from '../attacks.js';
import type { Shape } from './site.js';

export type Kind = 'members' | 'holders' | 'waiters' | 'newcomers';

export interface Scenario {
  /** Given the challenge page's files, largest first, if there are newcomers. */
  load: (assets: string[]) => Load;
  visitors: Partial<Record<Kind, number>>;
  /** When they come, in seconds from the start of the load. */
  arrivals: readonly [number, number];
  patienceSeconds: number;
  site?: Shape;
  openFiles?: number;
  lacksProxyLines?: boolean;
  /** Visits on a calm day, before the load. */
  earlierVisits?: number;
  /** It is aimed at the gate's own routes, so the gate is put in `siege` mode and nginx sits out. */
  isAboutGate?: boolean;
}

const STREAM: Hold = { start: 'GET /events' };
const WEBSOCKET: Hold = {
  start: 'GET /socket',
  headers: ['Connection: Upgrade', 'Upgrade: websocket'],
};
const BODY = unfinishedBody('/form');
const DOWNLOAD = unreadDownload('/download');

const USUAL = {
  visitors: { members: 10, holders: 10 },
  arrivals: [15, 35],
  patienceSeconds: 10,
} as const;
/** No front can stop a page that the site has begun, so visitors come once the first are done. */
const LONG_PAGE = { site: { slowMs: 30_000 }, arrivals: [70, 100] } as const;
const FEW_FILES = { openFiles: 1024, visitors: { members: 10 } };
const STATIC_FRONT = { site: { hasStaticFront: true } };

function under(load: Load, rest: Partial<Scenario> = {}): Scenario {
  return { ...USUAL, load: () => load, ...rest };
}

export const SCENARIOS: Record<string, Scenario> = {
  'plain-flood': under(browsers(50, 60, '/'), {
    visitors: { members: 10, holders: 10, waiters: 5 },
    patienceSeconds: 20,
  }),
  // Polls teach a front that the site bears many requests at once. Then they turn into slow pages.
  'inflated-limit': under(
    likeGit(110, 1, (seconds) => (seconds < 20 ? '/poll' : '/slow')),
    { arrivals: [35, 50] },
  ),
  'held-streams': under(held(8, 1, STREAM)),
  'held-websockets': under(held(8, 1, WEBSOCKET)),
  'held-bodies': under(held(8, 1, BODY)),
  'held-downloads': under(held(8, 1, DOWNLOAD)),
  'long-page': under(likeGit(40, 1, '/slow'), LONG_PAGE),
  'few-descriptors': under(likeGit(600, 5, '/'), FEW_FILES),
  'few-descriptors-streams': under(held(520, 5, STREAM), {
    ...FEW_FILES,
    site: { hasFreeStreams: true },
  }),
  'paid-slow-page': under(paying(64, 1, '/slow'), { arrivals: [30, 50] }),
  'paid-hanging-page': under(paying(32, 2, '/hang'), { arrivals: [30, 50] }),
  'unused-tickets': under(unusedTickets(40), {
    isAboutGate: true,
    visitors: { waiters: 10 },
    patienceSeconds: 25,
  }),
  'asset-heads': {
    ...USUAL,
    load: ([largest = '']) => heads(80, 4, largest),
    isAboutGate: true,
    visitors: { newcomers: 10 },
  },

  // A circuit for each connection, so that no limit on one circuit helps.
  'held-streams-many': under(held(40, 40, STREAM)),
  'held-websockets-many': under(held(40, 40, WEBSOCKET)),
  'held-bodies-many': under(held(40, 40, BODY)),
  'held-downloads-many': under(held(24, 24, DOWNLOAD)),
  'slow-page-many': under(likeGit(110, 110, '/slow')),
  'long-page-many': under(likeGit(40, 40, '/slow'), LONG_PAGE),

  'no-proxy-lines': under(held(40, 1, STREAM), { lacksProxyLines: true }),
  // The front page stays quick while every worker is taken.
  'static-front': under(held(40, 40, STREAM), { ...STATIC_FRONT, earlierVisits: 10 }),
  'static-front-cold': under(held(40, 40, STREAM), STATIC_FRONT),
};
