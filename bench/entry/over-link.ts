/** What a gate adds to a newcomer's visit, on a link with a fixed delay. */

import { BROWSERS, launchNewcomer, type Newcomer, type Visit } from '../../e2e/support/newcomer.js';
import { bounded, median, type Result } from '../measure.js';
import { againstNoGate } from './report.js';
import { DEFAULT_PRICE, startGated, startUngated } from './sites.js';

const ROUNDS = 5;
const ROUND_TRIP_MS = { short: 100, long: 600 };
/** A solve's length is a matter of luck, and would blur the slope. This price still takes one. */
const LOWEST_PRICE = 1;
const MAX_ROUND_TRIPS = 3;
const MAX_KB = 50;

type Ports = Record<'ungated' | 'cheap' | 'gated', number>;

interface Round {
  /** The extra round trips. */
  slope: number;
  /** Both with the long delay, and the gate at its default price. */
  ungated: Visit;
  gated: Visit;
}

export async function* entryOverLink(rounds = ROUNDS): AsyncGenerator<Result> {
  const sites = [startUngated(), startGated(LOWEST_PRICE), startGated(DEFAULT_PRICE)] as const;
  const [ungated, cheap, gated] = await Promise.all(sites);
  const ports = { ungated: ungated.port, cheap: cheap.port, gated: gated.port };
  try {
    for (const browser of BROWSERS) {
      const newcomer = await launchNewcomer(browser);
      const measured: Round[] = [];
      try {
        // A browser's first page pays for its start.
        await newcomer.visit(ports.gated, 0);
        while (measured.length < rounds) measured.push(await measureRound(newcomer, ports));
      } finally {
        await newcomer.close();
      }
      yield* results(`A newcomer in ${browser}`, measured);
    }
  } finally {
    await Promise.all([ungated.close(), cheap.close(), gated.close()]);
  }
}

/** Work costs the same at either delay, so only round trips make the gate's extra time grow. */
async function measureRound({ visit }: Newcomer, ports: Ports): Promise<Round> {
  const compareAt = async (roundTripMs: number): Promise<{ ungated: Visit; extraMs: number }> => {
    const ungated = await visit(ports.ungated, roundTripMs);
    const cheap = await visit(ports.cheap, roundTripMs);
    return { ungated, extraMs: (cheap.seconds - ungated.seconds) * 1000 };
  };
  const short = await compareAt(ROUND_TRIP_MS.short);
  const long = await compareAt(ROUND_TRIP_MS.long);
  return {
    slope: (long.extraMs - short.extraMs) / (ROUND_TRIP_MS.long - ROUND_TRIP_MS.short),
    ungated: long.ungated,
    gated: await visit(ports.gated, ROUND_TRIP_MS.long),
  };
}

function* results(who: string, rounds: Round[]): Generator<Result> {
  const typical = (side: 'gated' | 'ungated', figure: (visit: Visit) => number): number =>
    median(rounds.map((round) => figure(round[side])));
  const extraKb = (bytes: (visit: Visit) => number): number =>
    median(rounds.map(({ gated, ungated }) => bytes(gated) - bytes(ungated))) / 1000;

  const slopes = rounds.map(({ slope }) => slope);
  const [slope, least, most] = [median(slopes), Math.min(...slopes), Math.max(...slopes)];
  yield {
    // A visit waits for a whole number of round trips. The fraction is the timing's error.
    ...bounded(`${who}: extra round trips`, Math.round(slope), MAX_ROUND_TRIPS, 'round trips', 0),
    outcome: `slope ${slope.toFixed(2)} (${least.toFixed(2)} to ${most.toFixed(2)})`,
  };

  const [up, down] = [extraKb(({ sent }) => sent), extraKb(({ received }) => received)];
  const both = extraKb(({ sent, received }) => sent + received);
  yield {
    ...bounded(`${who}: extra bytes, with headers`, both, MAX_KB, 'KB'),
    outcome: `${up.toFixed(1)} KB up, ${down.toFixed(1)} KB down`,
  };

  const traffic = (side: 'gated' | 'ungated'): string => {
    const requests = typical(side, (visit) => visit.requests.length);
    return `${requests} on ${typical(side, (visit) => visit.connections)}`;
  };
  const count = typical('gated', ({ requests }) => requests.length);
  const example = rounds.find(({ gated }) => gated.requests.length === count);
  yield {
    name: `${who}: requests on connections, against no gate`,
    ours: traffic('gated'),
    peer: traffic('ungated'),
    outcome: example ? timeline(example.gated) : '',
  };

  yield againstNoGate(
    `${who}: time to the open page, ${ROUND_TRIP_MS.long} ms a round trip`,
    rounds.map(({ gated, ungated }) => ({ gated: gated.seconds, ungated: ungated.seconds })),
  );
}

/** Each request's method, the last part of its path, and its time since the first. */
function timeline({ requests }: Visit): string {
  const began = requests[0]?.at ?? 0;
  const steps = requests.map(({ method, target, at }) => {
    const name = target.replace(/\?.*/, '').replace(/^.+\//, '');
    return `${method} ${name} at ${((at - began) / 1000).toFixed(1)} s`;
  });
  return steps.join(', ');
}
