/** A real application under each kind of load. PHP fills the processors, so they run one at a time. */

import { startPrivateNetwork } from '../../../service-node/demo/tor-network/private-network.js';
import type { Result } from '../../measure.js';
import { Attack, type Load } from '../attack.js';
import { browsers, held, likeGit, paying, unfinishedBody, unreadDownload } from '../attacks.js';
import { chosen } from '../choice.js';
import { holder } from '../guests.js';
import { type Mint, openMint, purseOf } from '../mint.js';
import { loopback, privateTor, type Road } from '../roads.js';
import { type Front, Stage } from '../stage.js';
import { describeViews, spread, type Tally, type View, view, wholeShare } from '../views.js';
import { articlePath, DOWNLOAD, SEARCH, withWiki } from './contents.js';
import { wikiPage } from './pages.js';
import { serveWiki } from './server.js';

interface Scenario {
  load: Load;
  openFiles?: number;
}

const SLOWEST_PAGE: Scenario = { load: likeGit(100, 20, SEARCH) };
const SCENARIOS: Record<string, Scenario> = {
  'plain-flood': { load: browsers(600, 2000, articlePath(0)) },
  'git-flood': { load: likeGit(700, 50, articlePath(0)) },
  'slowest-page': SLOWEST_PAGE,
  // nginx buffers bodies, so what these take is its connections.
  'held-bodies': { load: held(1000, 50, unfinishedBody('/doku.php')) },
  'held-downloads': { load: held(20, 20, unreadDownload(DOWNLOAD)) },
  'paid-slow-page': { load: paying(64, 1, SEARCH) },
  'few-descriptors': { load: likeGit(600, 5, articlePath(0)), openFiles: 1024 },
};

const VIEWS_OF_EACH_KIND = 100;
/** In seconds from the start of the load, which takes ten to build up. */
const ARRIVALS = [10, 35] as const;
const PATIENCE_SECONDS = 10;
/** What the SDK and the extension will spend in a minute. */
const TOKENS_FOR_A_VIEW = 12;
const ARTICLES_READ = 10;

export function wiki(): AsyncGenerator<Result> {
  const scenarios = chosen(SCENARIOS);
  return withWiki(async function* (folder) {
    for (const [name, scenario] of scenarios) {
      const ours = await run('Postern', folder, scenario);
      // It doubles the time, and only shows that the load is a real one.
      const bare = process.env.WITHOUT_GATE ? await run('no gate', folder, scenario) : undefined;
      yield judge(`DokuWiki: ${name}`, ours, bare?.[0]);
    }
  });
}

export function wikiOverTor(): AsyncGenerator<Result> {
  return withWiki(async function* (folder) {
    const outcome = await onStage('Postern', folder, async (stage) => {
      const site = { target: `127.0.0.1:${stage.port}`, proxyProtocol: true };
      const { socksPort, onions, stop } = await startPrivateNetwork({ services: { site } });
      try {
        const mint = await openMint(stage.folder, onions.site);
        await stage.open({ flags: ['--proxy-protocol'] });
        return await besiege(privateTor(socksPort, onions.site), mint, SLOWEST_PAGE.load);
      } finally {
        await stop();
      }
    });
    yield judge('DokuWiki over Tor: slowest-page', outcome);
  });
}

function run(front: Front, folder: string, scenario: Scenario): Promise<[Tally, string]> {
  return onStage(front, folder, async (stage) => {
    await stage.open({ flags: ['--proxy-protocol'], openFiles: scenario.openFiles });
    const hasGate = front === 'Postern';
    return besiege(loopback(stage.port, hasGate), hasGate ? stage.mint : undefined, scenario.load);
  });
}

/** New servers each time, so that no load inherits another's queue. The gate sees none of the warming. */
function onStage<Value>(
  front: Front,
  folder: string,
  play: (stage: Stage) => Promise<Value>,
): Promise<Value> {
  return Stage.with(
    front,
    () => serveWiki(folder),
    async (stage) => {
      for (let number = 0; number < ARTICLES_READ; number++) {
        const { trouble } = await read(loopback(stage.sitePort, false), number);
        if (trouble) throw new Error(`the wiki does not work even when idle: ${trouble}`);
      }
      return play(stage);
    },
  );
}

function read(road: Road, number: number, mint?: Mint, keyClass?: string): Promise<View> {
  const purse = mint ? purseOf(mint, TOKENS_FOR_A_VIEW, keyClass) : () => undefined;
  const page = wikiPage(number % ARTICLES_READ);
  return view(road, (circuit) => holder(circuit, purse), page, PATIENCE_SECONDS);
}

function besiege(road: Road, mint: Mint | undefined, load: Load): Promise<[Tally, string]> {
  const readers = async (kind: string, keyClass: string): Promise<Tally[number]> => [
    kind,
    await spread(VIEWS_OF_EACH_KIND, ARRIVALS, (number) => read(road, number, mint, keyClass)),
  ];
  return Attack.during({ road, mint, load }, () =>
    Promise.all([readers('members', 'member'), readers('holders', 'work')]),
  );
}

function judge(name: string, [tally, outcome]: [Tally, string], bare?: Tally): Result {
  return {
    name,
    ours: describeViews(tally),
    peer: bare ? `no gate: ${describeViews(bare)}` : '',
    outcome,
    target: {
      text: `99% within ${PATIENCE_SECONDS} s`,
      met: tally.every(([, views]) => wholeShare(views) >= 0.99),
    },
  };
}
