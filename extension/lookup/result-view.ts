/** Shows what a lookup found. Strangers wrote all of it, so it reaches the page only as text. */

import { utcMinute } from '../../sdk-ts/common/text.js';
import type {
  DirectoryReport,
  FoundDescriptor,
  IntroductionPoint,
  LookupResult,
  TokenKey,
} from '../../sdk-ts/lookup/result.js';
import { element, say, text } from '../ui/page.js';

export function showResult(result: LookupResult, hadClientKey: boolean): void {
  const { descriptor, tokenKeys, directories } = result;
  say('verdict', descriptor ? text('published') : text('notPublished'));
  say('found-address', result.address);
  say('remark', remarkOn(descriptor, hadClientKey));
  fill('facts', descriptor ? factsOf(descriptor) : []);

  const points = descriptor?.introductionPoints ?? [];
  element('points-section').hidden = points.length === 0;
  fill('points', points.map(pointItem));
  element('no-keys').hidden = Boolean(tokenKeys?.length);
  fill('keys', (tokenKeys ?? []).map(keyItem));
  fill('reports', directories.map(reportItem));
  element('text-section').hidden = descriptor === null;
  element<HTMLTextAreaElement>('descriptor').value = descriptor?.text ?? '';

  element('result').hidden = false;
  element('verdict').focus();
}

function remarkOn(descriptor: FoundDescriptor | null, hadClientKey: boolean): string | false {
  if (descriptor === null) return text('notPublishedRemark');
  if (!descriptor.locked) return false;
  element<HTMLDetailsElement>('client-key-details').open = true;
  return hadClientKey ? text('lockedWrongKey') : text('locked');
}

function factsOf(descriptor: FoundDescriptor): HTMLElement[] {
  const { revision, expires, locked, introductionPoints, proofOfWork } = descriptor;
  // In UTC, since Tor Browser hides the time zone.
  const signed = [
    ...fact(text('revision'), revision),
    ...fact(text('expires'), utcMinute(expires)),
  ];
  if (locked) return signed;
  const points = fact(text('introductionPoints'), String(introductionPoints.length));
  const work = proofOfWork ? text('workEffort', proofOfWork.suggestedEffort) : text('workOff');
  return [...signed, ...points, ...fact(text('proofOfWork'), work)];
}

function fact(name: string, value: string): HTMLElement[] {
  return [node('dt', name), node('dd', value)];
}

function pointItem({ addresses, fingerprint }: IntroductionPoint): HTMLElement {
  return item(addresses.join(', ') || text('noRelayAddress'), fingerprint ?? '');
}

function keyItem({ keyClass, type, notBefore, notAfter, key }: TokenKey): HTMLElement {
  const from = utcMinute(notBefore).replace(' UTC', '');
  return item(text('tokenKey', keyClass, type, from, utcMinute(notAfter)), key);
}

function reportItem(report: DirectoryReport): HTMLElement {
  const { url, outcome, detail, isForTests, servers = [] } = report;
  const { host } = new URL(url);
  const reason = detail?.replaceAll(host, text('theDirectory')) ?? '';
  const entry = item(text(`outcome_${outcome}`, reason), host);
  if (isForTests) entry.append(node('p', text('forTests')));
  for (const server of servers.filter((it) => it.outcome !== 'answered')) {
    entry.append(...item(text(`server_${server.outcome}`), new URL(server.url).host).children);
  }
  return entry;
}

function item(words: string, code: string): HTMLElement {
  const entry = node('li', '');
  entry.append(node('p', words), Object.assign(node('p', code), { className: 'address' }));
  return entry;
}

function node(tag: string, words: string): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: words });
}

function fill(id: string, children: HTMLElement[]): void {
  element(id).replaceChildren(...children);
  element(id).hidden = children.length === 0;
}
