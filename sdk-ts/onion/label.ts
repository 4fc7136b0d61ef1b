/** Finds the 56 characters of an onion address in what was typed or pasted, or says why it cannot. */

import { isMisleadingLink, trimmed, unwrapped } from '../common/pasted.js';
import { asciiExcerpt } from '../common/text.js';
import { PosternError } from '../errors.js';

const LENGTH = 56;
const MAX_PASTED_LENGTH = 16_384;
const LABEL = /^[a-z2-7]{56}$/;
const V2_LABEL = /^[a-z2-7]{16}$/;
const ANY_LABEL = /(?<![a-z2-7])[a-z2-7]{56}(?![a-z2-7])/g;
/** The version, 3, is in a label's last eight bits. */
const V3_END = /[aiqy]d$/;
const NAME = /^[\w.-]+$/;
/** With the marks that typesetting, mail and shells put at the end of a line or before the next. */
const BREAK = /[-=\\]?\s[\s>]*/g;
const SHORTENED = /[a-z2-7]\.\.\.[a-z2-7]*\.?onion|^(?:www\.)?(?=[a-z]*[2-7])[a-z2-7]{12,}\.\.\./;
const GATEWAY = /^(?:onion\.(?:cab|city|direct|dog|link|ly|pet|to|ws)|tor2web\.[a-z]+)$/;
const MAX_TYPOS = 4;
const NO_ADDRESS = 'that is not an onion address';
const FORM = `one has ${LENGTH} characters before .onion, from a to z and 2 to 7`;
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
  const isName = NAME.test(host);
  if (labelsIn(word).length > 0) {
    const fault = isName ? (faultOfName(labels) ?? faultOfLink(word, authority)) : undefined;
    return refuse(fault ?? faultOfJoint(host) ?? amongOther('text', word));
  }
  if (/%[\da-f]{2}/.test(host) && /[a-z2-7]{56}/.test(host)) {
    refuse('the address is percent-encoded: decode it first');
  }
  if (SHORTENED.test(word.replace(SCHEME, ''))) {
    refuse('the address seems to be shortened for display, with "...": copy the link itself');
  }
  const isOnion = labels.length > 1 && labels.at(-1) === 'onion';
  const fault = faultOfName(labels) ?? faultOfJoint(host);
  return refuse(fault ?? (isOnion ? faultOfOnion(label) : faultOfBare(host)));
}

const isPunctuation = (character: string): boolean => /[\p{P}\p{S}]/u.test(character);

function refuse(message: string): never {
  throw new PosternError('invalid-address', message);
}

/** The whole labels in a text. With no `.onion` after one, its end must show that it is one. */
function labelsIn(text: string): string[] {
  const runs = new Set(text.match(ANY_LABEL));
  return [...runs].filter((run) => V3_END.test(run) || text.includes(`${run}.onion`));
}

/** True of any text that holds a whole label, so it serves wherever no cause is sure. */
function amongOther(what: 'text' | 'words', text: string, subject = 'that'): string {
  const [label, ...others] = labelsIn(text);
  if (label === undefined) return NO_ADDRESS;
  if (others.length > 0)
    return `${subject} has ${others.length + 1} onion addresses in it: give one`;
  return `${subject} has an onion address in it, among other ${what}: give ${label}.onion alone`;
}

/** Mends an address that a line break has split, or that was printed in groups. */
function oneWord(text: string): string {
  const [first = '', ...rest] = text.split(/\s+/);
  // A URL may well mention another address in its path or query.
  const hosts = [first.replace(/([^:/])[/?#][^,;]*/g, '$1'), ...rest].join(' ');
  const count = new Set(hosts.match(/[a-z2-7]{56}(?=\.onion)/g)).size;
  if (count > 1) refuse(`that is ${count} onion addresses: give one`);
  if (rest.length === 0) return first;
  if (!text.match(ANY_LABEL)) {
    const joined = text.replace(BREAK, '');
    // Any sentence would make a run of letters.
    return joined.includes('.onion') || labelsIn(joined).length > 0 ? joined : refuse(NO_ADDRESS);
  }
  if (/^\.?onion\b/.test(rest[0] ?? '') && !first.includes('.onion')) {
    return `${trimmed(first, isPunctuation)}.${rest.join('').replace(/^\./, '')}`;
  }
  if (/[a-z2-7]{56}\.onion(:\d+)?[/?#]/.test(first)) return first;
  return refuse(amongOther('words', text));
}

/** What the parts of a host name show for sure. */
function faultOfName(labels: string[]): string | undefined {
  const [last, label = '', before = ''] = labels.toReversed();
  if (last === 'i2p' && label !== '') return 'that is an I2P address, not an onion address';
  if (last !== 'onion') return faultOfEnding(labels);
  if (label === 'tor' && before === 'securedrop') {
    return `that is a SecureDrop onion name, a short name that only Tor Browser knows: give the address of ${LENGTH} characters that it stands for`;
  }
  if (label === 'onion') return 'the address ends in .onion twice';
  if (label === '' && LABEL.test(before)) return 'the address has two dots before onion';
  if (before !== 'www' && LABEL.test(before + label)) {
    return 'a dot has got into the middle of the address';
  }
  if (!LABEL.test(before) || label.startsWith('onion')) return undefined;
  return `".${asciiExcerpt(label, 40)}" stands between the address and .onion`;
}

function faultOfEnding(labels: string[]): string | undefined {
  const at = labels.findIndex(
    (label, index) => LABEL.test(label) || (V2_LABEL.test(label) && labels[index + 1] === 'onion'),
  );
  const after = labels.slice(at + 1).join('.');
  if (at < 0 || /^onion[^.]/.test(after)) return undefined;
  const ending = `.${asciiExcerpt(after, 40)}`;
  if (!GATEWAY.test(after)) return `the address ends in "${ending}", not in .onion`;
  return `that ends in ${ending}, so it is a gateway on the ordinary web and no onion address: end it in .onion`;
}

/** For a URL with a sound host that is not the address in it. */
function faultOfLink(url: string, authority: string): string | undefined {
  if (!/^https?:\/\//.test(url)) return undefined;
  if (/[a-z2-7]{56}/.test(authority.slice(0, authority.lastIndexOf('@') + 1))) {
    return 'that leads to another site: before an @, an onion address is only a user name';
  }
  if (!authority.includes('.') || /[a-z2-7]{56}/.test(authority)) return undefined;
  return amongOther('text', url, 'that link to another site');
}

function faultOfJoint(host: string): string | undefined {
  const isJoined = /(?:^|\.)[a-z2-7]{56}[^.]?onion$/.test(host);
  return isJoined ? 'the dot before onion is missing' : undefined;
}

/** `label` is what stands before `.onion`. */
function faultOfOnion(label: string): string {
  if (V2_LABEL.test(label)) {
    return `that has the form of a v2 onion address, which Tor no longer supports; a v3 address has ${LENGTH} characters`;
  }
  if (label.startsWith('xn--') && label.length > LENGTH) {
    return 'the address has a character that is not from a to z or 2 to 7';
  }
  const { length } = label;
  if (!isMostOfLabel(label) || /[^a-z2-7]/.test(label)) {
    return typoIn(label) ?? `${NO_ADDRESS}: ${FORM}`;
  }
  const count = `the address has ${length} characters before .onion, not ${LENGTH}`;
  return `${count}: ${length < LENGTH ? 'part of it is missing' : 'it is too long'}`;
}

/** With no `.onion`, a run of another length may as well be a key or a hash. */
function faultOfBare(host: string): string {
  return typoIn(host) ?? (isMostOfLabel(host) ? `${NO_ADDRESS}: ${FORM}` : NO_ADDRESS);
}

/** A label is random, so unlike words it all but surely has digits from 2 to 7. */
function isMostOfLabel(text: string): boolean {
  return Math.abs(text.length - LENGTH) < LENGTH / 2 && /[2-7].*[2-7]/.test(text);
}

/** Only where a few wrong characters are all that keeps the text from being a label. */
function typoIn(label: string): string | undefined {
  const characters = [...label];
  const strays = characters.filter((it) => !/[a-z2-7]/.test(it));
  const [wrong] = strays;
  const fits = characters.length >= LENGTH && characters.length - strays.length <= LENGTH;
  if (wrong === undefined || strays.length > MAX_TYPOS || !fits || !isMostOfLabel(label)) {
    return undefined;
  }
  const guess = Object.hasOwn(LOOK_ALIKES, wrong) ? `, perhaps for ${LOOK_ALIKES[wrong]}` : '';
  return `character ${characters.indexOf(wrong) + 1} of the address is ${describe(wrong)}${guess}: only a to z and 2 to 7 occur in one`;
}

/** A letter of another alphabet may look just like the right one, and a control is not to be printed. */
function describe(character: string): string {
  if (/[!-~]/.test(character)) return `"${character}"`;
  const code = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
  return /\p{L}/u.test(character) ? `the letter ${code} of another alphabet` : code;
}
