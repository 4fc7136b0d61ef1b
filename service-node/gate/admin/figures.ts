/** The figures that follow the verdict, in the same words for the command and the live page. */

import { describeFlood } from '../monitor/floods.js';
import { formatCount, plural } from '../monitor/words.js';
import type { Status } from './status.js';

export interface Figure {
  name: string;
  value: string;
  detail: string;
}

export function leadingFigures({ newcomerWait, line, rates, site, engaged }: Status): Figure[] {
  const { withScript, withoutScript } = newcomerWait;
  const isUnseen = site.state === 'unseen';
  const outcomes = [
    `${formatRate(rates.served)} ${isUnseen ? 'let through' : 'served'}`,
    `${formatRate(rates.refused)} refused`,
    ...(isUnseen ? [] : [`${formatRate(rates.failed)} failed`]),
  ];
  const wait = (name: string, seconds: number | null, how: string): Figure => {
    if (site.state === 'down') return { name, value: 'no way in', detail: 'the site is down' };
    if (seconds === null) return { name, value: 'no way in', detail: 'for the moment' };
    return { name, value: formatWait(seconds), detail: engaged ? how : 'no challenge' };
  };
  return [
    wait("Newcomer's wait", withScript, 'with script, solving the puzzle'),
    wait('Without script', withoutScript, 'in the waiting line'),
    {
      name: 'Waiting line',
      value: `${formatCount(line.waiting)}${line.isLonger ? ' or more' : ''}`,
      detail: `${formatCount(60 * rates.leftLine)} get in each minute`,
    },
    {
      name: 'Requests',
      value: `${formatRate(rates.requests)} a second`,
      detail: outcomes.join(', '),
    },
  ];
}

export function describeLatestFlood({ flood, lastFlood }: Status): string | undefined {
  if (flood) return `So far the flood has ${describeFlood(flood)}.`;
  return lastFlood ? `The last flood ${describeFlood(lastFlood)}.` : undefined;
}

export function describePrice({ price, tokensForPage }: Status): string {
  const pinned = price.pinned ? ' (pinned)' : '';
  return `${formatCount(price.value)} for a token${pinned}; a page takes ${plural(tokensForPage, 'token')}`;
}

const formatRate = (rate: number): string => (rate < 10 ? `${rate}` : formatCount(rate));

function formatWait(seconds: number): string {
  return `${seconds < 10 ? seconds : formatCount(seconds)} s`;
}
