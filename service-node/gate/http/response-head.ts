/**
 * Reads the head of a site's response as browsers do, and writes it as Node's strict parser wants it.
 * Whatever leaves open where the body ends is refused.
 */

/** What is wrong with a response. The message is for the log, so it quotes nothing. */
export class ResponseFlaw extends Error {}

/** A number is a length. A `stream` lasts until the connection closes. */
export type BodyFraming = number | 'chunks' | 'stream';

export interface ResponseHead {
  status: number;
  /** As the headers announce it, whether or not this response can have a body. */
  framing: BodyFraming;
  /** Ends with its empty line. It is the text that was given, unless that needed mending. */
  text: string;
}

type Field = { name: string; value: string };

export const NO_STATUS_LINE = 'it does not begin with an HTTP status line';

const USUAL_HEAD =
  /^HTTP\/1\.[01] [1-9]\d\d(?: [\t -~\x80-\xff]*)?\r\n(?:[\w!#$%&'*+.^`|~-]+:[\t -~\x80-\xff]*\r\n)*\r\n$/;
const FRAMING_LINES = /\n(?:content-length|transfer-encoding):[^\r]*/gi;
const USUAL_FRAMING = /^\n(?:content-length: *(\d{1,15})|transfer-encoding: *chunked)$/i;

const STATUS_LINE = /^HTTP\/(\d)(?:\.(\d))?[ \t]+([1-9]\d\d)(?!\d)[ \t]*(.*)$/i;
const FIELD = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)$/;
const FRAMING_NAME = /^(content-length|transfer-encoding)$/i;
const LIKE_FRAMING = /^[^a-z\d]*(content-length|transfer-encoding)(?![\w-])/i;
const CONTROLS = /[^\t -~\x80-\xff]/g;

/** `text` is Latin-1, up to and including the empty line. Throws a `ResponseFlaw`. */
export function readHead(text: string): ResponseHead {
  return readUsual(text) ?? mend(text);
}

/** Nearly every head needs no mending, and is not taken apart. */
function readUsual(text: string): ResponseHead | undefined {
  if (!USUAL_HEAD.test(text)) return undefined;
  const status = Number(text.slice(9, 12));
  const lines = text.match(FRAMING_LINES);
  if (lines === null) return { status, framing: 'stream', text };
  const found = lines.length === 1 && USUAL_FRAMING.exec(lines[0]);
  if (!found) return undefined;
  const framing = found[1] === undefined ? 'chunks' : Number(found[1]);
  return status === 204 && framing !== 0 ? undefined : { status, framing, text };
}

function mend(text: string): ResponseHead {
  if (text.includes('\0')) throw new ResponseFlaw('its head has a NUL byte');
  const [first = '', ...lines] = text.split('\n').slice(0, -2).map(withoutLineEnd);
  const [, major, minor = '0', code, reason = ''] = STATUS_LINE.exec(first) ?? [];
  if (code === undefined) throw new ResponseFlaw(NO_STATUS_LINE);
  const status = Number(code);
  const fields = fieldsOf(lines);
  const framing = framingOf(fields);

  const version = Number(`${major}.${minor}`) > 1 ? '1.1' : '1.0';
  const mended = [`HTTP/${version} ${code} ${reason.replace(CONTROLS, '')}`];
  for (const { name, value } of fields) {
    if (!FRAMING_NAME.test(name)) mended.push(`${name}:${value}`);
  }
  // A 204 has no body, and a client that believed its headers would wait for one.
  if (status !== 204 && framing !== 'stream') {
    mended.push(framing === 'chunks' ? 'Transfer-Encoding: chunked' : `Content-Length: ${framing}`);
  }
  // Node can neither read nor send a control character.
  const clean = mended.map((line) => line.replace(CONTROLS, ' '));
  return { status, framing, text: `${clean.join('\r\n')}\r\n\r\n` };
}

/** A script that prints CRLF in text mode doubles the CR. Anywhere else, some would end a line at it. */
function withoutLineEnd(line: string): string {
  const bare = line.replace(/\r\r?$/, '');
  if (bare === '' || bare.includes('\r')) {
    throw new ResponseFlaw('its head has a carriage return with no line feed');
  }
  return bare;
}

/** Joins folded lines (RFC 9112, section 5.2), and leaves out those that are no header. */
function fieldsOf(lines: string[]): Field[] {
  const fields: Field[] = [];
  let open: Field | undefined;
  for (const line of lines) {
    const isFolded = line.startsWith(' ') || line.startsWith('\t');
    const [, name, value = ''] = FIELD.exec(line) ?? [];
    const isInDoubt = LIKE_FRAMING.test(line)
      ? name === undefined || line[name.length] !== ':'
      : isFolded && FRAMING_NAME.test(open?.name ?? '');
    if (isInDoubt) {
      throw new ResponseFlaw('its Content-Length or Transfer-Encoding is folded or misspelled');
    }
    if (!isFolded) {
      open = name === undefined ? undefined : { name, value };
      if (open) fields.push(open);
    } else if (open) {
      open.value += line.replace(/^[ \t]+/, ' ');
    }
  }
  return fields;
}

function framingOf(fields: Field[]): BodyFraming {
  const itemsOf = (wanted: string): string[] =>
    fields.flatMap(({ name, value }) => (name.toLowerCase() === wanted ? value.split(',') : []));
  const [lengths, codings] = [itemsOf('content-length'), itemsOf('transfer-encoding')];
  if (codings.length === 0) return lengths.length === 0 ? 'stream' : lengthOf(lengths);
  if (lengths.length > 0) {
    throw new ResponseFlaw('it has both Content-Length and Transfer-Encoding');
  }
  // An application that copies another server's headers repeats `chunked`, and clients undo it once.
  if (codings.every((it) => /^[ \t]*chunked[ \t]*$/i.test(it))) return 'chunks';
  if (codings.every((it) => /^[ \t]*identity[ \t]*$/i.test(it))) return 'stream';
  throw new ResponseFlaw('it has a transfer coding other than chunked');
}

function lengthOf(items: string[]): number {
  const lengths = items.map((item) => Number(/^[ \t]*(\d+)[ \t]*$/.exec(item)?.[1]));
  if (!lengths.every(Number.isSafeInteger)) {
    throw new ResponseFlaw('its Content-Length is not a number');
  }
  if (new Set(lengths).size > 1) throw new ResponseFlaw('its Content-Length headers differ');
  return lengths[0] ?? 0;
}
