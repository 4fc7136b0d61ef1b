/** Loading a page as a browser does, and judging whether it came. */

import { siteOf } from '../../../../sdk-ts/wire/names.js';
import { isGatePath } from '../target.js';
import { type Answer, AS, type Circuit, Cookies } from './circuit.js';

/** Why a page did not come. A number is the site's own status. */
export type Trouble =
  | number
  | 'no-answer'
  | 'unfinished'
  | 'too-long'
  | 'cut-off'
  | 'site-down'
  | 'site-slow'
  | 'hidden'
  | 'busy'
  | 'challenged'
  | 'redirect-away'
  | 'redirect-loop'
  | 'out-of-tokens'
  | 'working'
  | 'in-line';

export interface Load {
  /** Where the redirects led. */
  path: string;
  bytes: number;
  trouble?: Trouble | undefined;
  /** Of a redirect that was not followed. */
  location?: string;
}

/** Gets a pass for `path`, or says why it could not. */
export type AnswerChallenge = (challenge: Answer, path: string) => Promise<Trouble | undefined>;

const MAX_REDIRECTS = 5;
const MAX_CHALLENGES = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

export function isChallenge({ status, refusal }: Answer): boolean {
  return status === 401 && refusal !== undefined;
}

/** Only a whole response of the site's, with a status of 2xx, is none. */
export function troubleWith(answer: Answer): Trouble | undefined {
  const { status, refusal, end } = answer;
  if (refusal === 'site-down' || refusal === 'site-slow') return refusal;
  if (refusal === 'not-found') return 'hidden';
  // A program gets its challenge as a 503.
  if (refusal) return status === 401 || refusal === 'token-needed' ? 'challenged' : 'busy';
  if (status >= 300) return status;
  if (end === 'abandoned') return status === 0 ? 'no-answer' : 'unfinished';
  return end === 'cut-off' || end === 'too-long' ? end : undefined;
}

export async function loadPage(
  circuit: Circuit,
  first: string,
  cookies = new Cookies(),
  answerChallenge?: AnswerChallenge,
): Promise<Load> {
  let [path, redirects, challenges] = [first, 0, 0];
  for (;;) {
    const answer = await circuit.ask(path, AS.browser, { cookies });
    const { status, headers, bytes } = answer;
    if (answerChallenge && isChallenge(answer) && challenges++ < MAX_CHALLENGES) {
      const trouble = await answerChallenge(answer, path);
      if (trouble) return { path, bytes, trouble };
    } else if (REDIRECTS.includes(status) && headers.location !== undefined) {
      const { location } = headers;
      const next = pathOnSite(location, circuit.host, path);
      if (next === undefined) return { path, bytes, location, trouble: 'redirect-away' };
      if (redirects++ === MAX_REDIRECTS) return { path, bytes, location, trouble: 'redirect-loop' };
      path = next;
    } else {
      return { path, bytes, trouble: troubleWith(answer) };
    }
  }
}

function pathOnSite(location: string, host: string, from: string): string | undefined {
  const base = `http://${host}${from}`;
  if (!URL.canParse(location, base)) return undefined;
  const [url, here] = [new URL(location, base), new URL(base)];
  const isSameSite = url.hostname === here.hostname && siteOf(url.host) === siteOf(here.host);
  const isOnSite = isSameSite && /^https?:$/.test(url.protocol) && !isGatePath(url);
  return isOnSite ? url.pathname + url.search : undefined;
}
