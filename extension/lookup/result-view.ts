/** Shows what a lookup found. Strangers wrote all of it, so it reaches the page only as text. */

import type {
  DirectoryReport,
  FoundDescriptor,
  IntroductionPoint,
  LookupResult,
  TokenKey,
} from '../../sdk-ts/lookup/result.js';
import { parseDirectory } from '../../sdk-ts/net/directory-url.js';
import { element, say, saying } from '../ui/page.js';
import { type MessageKey, type Phrase, phrase } from '../ui/phrase.js';

const OUTCOMES = {
  found: 'outcomeFound',
  absent: 'outcomeAbsent',
  invalid: 'outcomeInvalid',
  failed: 'outcomeFailed',
} as const;

const SERVER_OUTCOMES = {
  behind: 'serverBehind',
  failed: 'serverFailed',
  disputed: 'serverDisputed',
  lied: 'serverLied',
} as const;

export function showResult(
  result: LookupResult,
  { hadClientKey, usedRelays }: { hadClientKey: boolean; usedRelays: boolean },
): void {
  const { descriptor, tokenKeys, directories } = result;
  say('verdict', phrase(descriptor ? 'published' : 'notPublished'));
  element('found-address').textContent = result.address;
  say('remark', phrase(remarkOn(descriptor, hadClientKey)));
  if (descriptor?.locked) element<HTMLDetailsElement>('client-key-details').open = true;
  fill('facts', descriptor ? factsOf(descriptor) : []);

  const points = descriptor?.introductionPoints ?? [];
  element('points-section').hidden = points.length === 0;
  fill('points', points.map(pointItem));
  element('no-keys').hidden = Boolean(tokenKeys?.length);
  fill('keys', (tokenKeys ?? []).map(keyItem));
  element('text-section').hidden = descriptor === null;
  element<HTMLTextAreaElement>('descriptor').value = descriptor?.text ?? '';

  fill('reports', directories.map(reportItem));
  const kinds = directories.map(({ url }) => parseDirectory(url).kind);
  element('ring-help').hidden = !kinds.includes('ring');
  element('enclave-help').hidden = !kinds.includes('enclave');
  element('relays-help').hidden = !usedRelays;
  // A warning is not hidden away.
  element<HTMLDetailsElement>('advanced').open ||= directories.some(isTroubled);

  element('result').hidden = false;
  element('verdict').focus();
}

function remarkOn(descriptor: FoundDescriptor | null, hadClientKey: boolean): MessageKey {
  if (descriptor === null) return 'notPublishedRemark';
  if (!descriptor.locked) return 'publishedRemark';
  return hadClientKey ? 'lockedWrongKey' : 'locked';
}

function isTroubled({ detail, isForTests, servers = [] }: DirectoryReport): boolean {
  return detail !== null || isForTests || servers.some(({ outcome }) => outcome !== 'answered');
}

function factsOf(descriptor: FoundDescriptor): HTMLElement[] {
  const { revision, expires, locked, proofOfWork } = descriptor;
  const signed = [
    words('dt', phrase('revision')),
    data('dd', revision),
    words('dt', phrase('expires')),
    words('dd', phrase('time', { time: { unixTime: expires } })),
  ];
  if (locked) return signed;
  const work = proofOfWork
    ? phrase('workEffort', { effort: proofOfWork.suggestedEffort })
    : phrase('workOff');
  return [...signed, words('dt', phrase('proofOfWork')), words('dd', work)];
}

function pointItem({ addresses, fingerprint }: IntroductionPoint): HTMLElement {
  const relay =
    addresses.length > 0 ? data('p', addresses.join(', ')) : words('p', phrase('noRelayAddress'));
  return item(relay, code(fingerprint ?? ''));
}

function keyItem({ keyClass, type, notBefore, notAfter, key }: TokenKey): HTMLElement {
  const [from, to] = [{ unixTime: notBefore }, { unixTime: notAfter }];
  return item(words('p', phrase('tokenKey', { keyClass, type, from, to })), code(key));
}

function reportItem(report: DirectoryReport): HTMLElement {
  const { url, outcome, detail, isForTests, servers = [] } = report;
  const { host } = new URL(url);
  const english = detail?.replaceAll(host, 'the directory') ?? '';
  const entry = item(words('p', phrase(OUTCOMES[outcome], { detail: { english } })), code(host));
  if (isForTests) entry.append(warning('forTests'));
  for (const server of servers) {
    if (server.outcome === 'answered') continue;
    entry.append(warning(SERVER_OUTCOMES[server.outcome]), code(new URL(server.url).host));
  }
  return entry;
}

function item(...children: HTMLElement[]): HTMLElement {
  const entry = document.createElement('li');
  entry.append(...children);
  return entry;
}

function words(tag: string, what: Phrase): HTMLElement {
  return saying(document.createElement(tag), what);
}

function warning(key: MessageKey): HTMLElement {
  return Object.assign(words('p', phrase(key)), { className: 'warning' });
}

function data(tag: string, textContent: string): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent, dir: 'ltr' });
}

function code(text: string): HTMLElement {
  return Object.assign(data('p', text), { className: 'address' });
}

function fill(id: string, children: HTMLElement[]): void {
  element(id).replaceChildren(...children);
  element(id).hidden = children.length === 0;
}
