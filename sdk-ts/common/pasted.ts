/** What comes along when a link is copied from a page, a message or a Markdown file. */

/** Each opens with its first character, and closes with its second. */
const PAIRS = '"" \'\' `` <> () [] {} ** __ “” ‘’ „“ «» »« ‹› 「」 （）'.split(' ');
const AFTER_A_SENTENCE = '.,;:!?。、，';
const MARKDOWN_LINK = /^\[([^\]]*)\]\(([^\s)]+)\)$/;

/** Takes off only what encloses the whole, since a URL may itself end in punctuation. */
export function unwrapped(pasted: string): string {
  const text = trimmed(pasted, (it) => /[\s\p{Cf}]/u.test(it));
  const enclosed = trimmed(text, (it) => AFTER_A_SENTENCE.includes(it));
  const [, shown, target] = MARKDOWN_LINK.exec(enclosed) ?? [];
  if (shown !== undefined && target !== undefined)
    return leadsElsewhere(shown, target) ? text : target;
  // A few layers are all that anybody writes, and a limit keeps the work linear.
  let inner = enclosed;
  for (let layer = 0; layer < 8 && isEnclosed(inner); layer++) inner = inner.slice(1, -1).trim();
  return inner === enclosed ? text : inner;
}

/** Whether this is a Markdown link that shows one onion address and leads to another place. */
export function isMisleadingLink(text: string): boolean {
  const [, shown, target] = MARKDOWN_LINK.exec(text) ?? [];
  return shown !== undefined && target !== undefined && leadsElsewhere(shown, target);
}

export function trimmed(text: string, isExtra: (character: string) => boolean): string {
  let [start, end] = [0, text.length];
  while (start < end && isExtra(text.charAt(start))) start++;
  while (start < end && isExtra(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

/** The brackets of an IPv6 address are part of it. */
function isEnclosed(text: string): boolean {
  if (/^\[[\da-f:.]+\]$/i.test(text)) return false;
  return text.length > 2 && PAIRS.includes(text.charAt(0) + text.charAt(text.length - 1));
}

function leadsElsewhere(shown: string, target: string): boolean {
  const [named, reached] = [shown, target].map((it) => /[a-z2-7]{56}/i.exec(it)?.[0].toLowerCase());
  return named !== undefined && named !== reached;
}
