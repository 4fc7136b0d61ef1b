/** Finds the 56 characters of an onion address in what was typed or pasted, or says why it cannot. */

import { isMisleadingLink, trimmed, unwrapped } from '../common/pasted.js';
import { asciiExcerpt } from '../common/text.js';
import { PosternError } from '../errors.js';

const LENGTH = 56;
const MAX_PASTED_LENGTH = 16_384;
const LABEL = /^[a-z2-7]{56}$/;
const V2_LABEL = /^[a-z2-7]{16}$/;
const ANY_LABEL = /(?<![a-z2-7])[a-z2-7]{56}(?![a-z2-7])/g;
/** Browsers forgive a slash too few after `http:`. */
const SCHEME = /^(?:[a-z][a-z0-9+-]*:\/\/|https?(?::\/?|\/\/)|\/\/)/;
const LOOK_ALIKES: Record<string, string> = { 0: 'o', 1: 'l or i', 8: 'b', 9: 'g or q' };

/** In lower case. Its checksum is not tested. */
export function labelIn(pasted: string): string {
  if (pasted.length > MAX_PASTED_LENGTH) refuse('that is far too long for an onion address');
  // As a browser does, this reads full-width letters as plain ones and skips what cannot be seen.
  const plain = unwrapped(pasted)
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .toLowerCase();
  if (isMisleadingLink(plain)) refuse('that link shows one onion address, and leads elsewhere');
  const word = oneWord(plain.replace(/。|\[\.\]/g, '.').trim());
  const text = trimmed(word, isPunctuation).replace(SCHEME, '');
  const [authority = ''] = text.split(/[/\\?#]/);
  const [name = ''] = authority.slice(authority.lastIndexOf('@') + 1).split(':');
  const host = trimmed(name, isPunctuation);
  const labels = host.split('.');
  const label = labels.at(labels.at(-1) === 'onion' ? -2 : -1) ?? '';
  if (LABEL.test(label)) return label;

  if (word === '') refuse('no address was given');
  if (/%2f|%3a/.test(host)) refuse('the address is percent-encoded: decode it first');
  if (/[a-z2-7]\.\.\./.test(word) && !word.match(ANY_LABEL) && /onion|[a-z2-7]{12}/.test(host)) {
    refuse('the address was shortened for display, with "...": copy the link itself');
  }
  const isOnion = labels.length > 1 && labels.at(-1) === 'onion';
  return refuse(
    isOnion ? faultOfOnion(labels.slice(0, -1)) : faultOfOther(labels, text, authority),
  );
}

const isPunctuation = (character: string): boolean => /[\p{P}\p{S}]/u.test(character);

function refuse(message: string): never {
  throw new PosternError('invalid-address', message);
}

/** Mends an address that a line break has split, or that was printed in groups. */
function oneWord(text: string): string {
  const [first = '', ...rest] = text.split(/\s+/);
  // A URL may well mention another address in its path or query.
  const hosts = [first.replace(/([^:/])[/?#][^,;]*/g, '$1'), ...rest].join(' ');
  const count = new Set(hosts.match(/[a-z2-7]{56}(?=\.onion)/g)).size;
  if (count > 1) refuse(`that is ${count} onion addresses: give one`);
  if (rest.length === 0 || !text.match(ANY_LABEL)) return first + rest.join('');
  if (/^\.?onion\b/.test(rest[0] ?? '') && !first.includes('.onion')) {
    return `${trimmed(first, isPunctuation)}.${rest.join('').replace(/^\./, '')}`;
  }
  if (/[a-z2-7]{56}\.onion(:\d+)?[/?#]/.test(first)) return first;
  return refuse('there are other words beside the address: give the address alone');
}

/** `labels` are those before `.onion`. */
function faultOfOnion(labels: string[]): string {
  const [label = '', before = ''] = labels.toReversed();
  if (label === 'tor') {
    const kind = before === 'securedrop' ? 'a SecureDrop onion name' : 'an onion name';
    return `that is ${kind}, a short name that only Tor Browser knows: give the address of ${LENGTH} characters that it stands for`;
  }
  if (label === 'onion') return 'the address ends in .onion twice';
  if (label === '' && LABEL.test(before)) return 'the address has two dots before onion';
  if (LABEL.test(before + label)) return 'a dot has got into the middle of the address';
  if (LABEL.test(before))
    return `".${asciiExcerpt(label, 40)}" stands between the address and .onion`;
  return faultOfLabel(label);
}

function faultOfOther(labels: string[], text: string, authority: string): string {
  const at = labels.findIndex(
    (label, index) => LABEL.test(label) || (V2_LABEL.test(label) && labels[index + 1] === 'onion'),
  );
  if (at >= 0) {
    const after = labels.slice(at + 1);
    const ending = `.${asciiExcerpt(after.join('.'), 40)}`;
    if (after.at(-1) === 'i2p') return I2P;
    if (after.length === 1) return `the address ends in "${ending}", not in .onion`;
    return `that ends in ${ending}, so it is a gateway on the ordinary web and no onion address: end it in .onion`;
  }
  if (labels.at(-1) === 'i2p') return I2P;
  const last = labels.at(-1) ?? '';
  if (/^[a-z2-7]{56}[^.]?onion$/.test(last)) return 'the dot before onion is missing';
  if (/[a-z2-7]{56}.*@/.test(authority)) {
    return 'that leads to another site: before an @, an onion address is only a user name';
  }
  if (/[a-z2-7]{56}\.onion/.test(text) && !last.match(ANY_LABEL)) {
    return labels.length > 1
      ? 'that is a link to another site, with an onion address inside it: give that address alone'
      : 'there is other text before the address: give the address alone';
  }
  const isMeant = labels.length === 1 && (last.length > 40 || V2_LABEL.test(last));
  return isMeant ? faultOfLabel(last) : 'that is not an onion address';
}

const I2P = 'that is an I2P address, not an onion address';

function faultOfLabel(label: string): string {
  if (V2_LABEL.test(label)) {
    return `that is a v2 onion address, which Tor no longer supports; a v3 address has ${LENGTH} characters`;
  }
  if (label.startsWith('xn--')) return 'the address has a typo: a letter in it is not from a to z';
  if (label.match(ANY_LABEL)) return 'other text is joined to the address: give the address alone';
  const characters = [...label];
  const position = characters.findIndex((it) => !/[a-z2-7]/.test(it));
  const wrong = characters[position];
  if (wrong !== undefined) {
    const guess = Object.hasOwn(LOOK_ALIKES, wrong) ? `, perhaps for ${LOOK_ALIKES[wrong]}` : '';
    return `character ${position + 1} of the address is a typo, ${describe(wrong)}${guess}: only a to z and 2 to 7 occur in one`;
  }
  const count = `the address has ${label.length} characters before .onion, not ${LENGTH}`;
  return `${count}: ${label.length < LENGTH ? 'part of it is missing' : 'it is too long'}`;
}

/** A letter of another alphabet may look just like the right one, and a control is not to be printed. */
function describe(character: string): string {
  if (/[!-~]/.test(character)) return `"${character}"`;
  const code = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
  return /\p{L}/u.test(character) ? `the letter ${code} of another alphabet` : code;
}
