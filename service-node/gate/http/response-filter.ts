/**
 * Stands between a connection to the site and Node's parser, which refuses much that browsers read.
 * It lets one well-formed response through, and nothing after it. Node's own lenient mode would also
 * take a length beside chunks, and would not tell when it had been lenient.
 */

import { NO_STATUS_LINE, ResponseFlaw, readHead } from './response-head.js';

/** As much as Chromium takes. */
export const MAX_HEAD_BYTES = 256 * 1024;
const MAX_LINE_BYTES = 16 * 1024;
const LF = 0x0a;
const NOTHING = Buffer.alloc(0);
const CHUNK_SIZE = /^0*([0-9a-f]{1,13})[ \t]*(?:;[^\r\n]*)?\r?\n$/i;
const USUAL_CHUNK_SIZE = /^[0-9a-f]+\r\n$/i;

type State = 'head' | 'body' | 'stream' | 'size' | 'chunk' | 'chunk-end' | 'trailer' | 'done';

export class ResponseFilter {
  /** Set once the response cannot go on. What came before it has been let through. */
  flaw: ResponseFlaw | undefined;
  readonly #isForHead: boolean;
  #state: State = 'head';
  #isDoubtful = false;
  /** The beginning of a head or a line. */
  #held: Buffer = NOTHING;
  /** Of the body or the chunk. */
  #bytesLeft = 0;

  /** For one call of `take`: the output so far, and where the input is that can follow unchanged. */
  #parts: Buffer[] = [];
  #input: Buffer = NOTHING;
  #unchangedFrom = 0;

  constructor(method: string) {
    this.#isForHead = method === 'HEAD';
  }

  /** Whether the response is over, and left no doubt about where the next one would begin. */
  get isClean(): boolean {
    return this.#state === 'done' && !this.#isDoubtful;
  }

  get isInsideHead(): boolean {
    return this.#state === 'head' && this.#held.length > 0;
  }

  /** Returns what the parser may have of these bytes: usually the same buffer. */
  take(bytes: Buffer): Buffer {
    if (this.flaw) return NOTHING;
    const input = this.#held.length === 0 ? bytes : Buffer.concat([this.#held, bytes]);
    this.#input = input;
    this.#unchangedFrom = 0;
    let at = 0;
    try {
      while (at < input.length) {
        const next = this.#step(at);
        if (next === undefined) break;
        at = next;
      }
    } catch (error) {
      if (!(error instanceof ResponseFlaw)) throw error;
      this.flaw = error;
    }
    this.#input = NOTHING;
    this.#held = at === input.length ? NOTHING : input.subarray(at);
    if (this.#unchangedFrom === 0) return at === input.length ? input : input.subarray(0, at);
    return Buffer.concat([...this.#parts.splice(0), input.subarray(this.#unchangedFrom, at)]);
  }

  /** Returns where the next step begins, or undefined if more has to arrive first. */
  #step(at: number): number | undefined {
    const { length } = this.#input;
    switch (this.#state) {
      case 'head':
        return this.#head(at);
      case 'stream':
        return length;
      case 'body':
      case 'chunk': {
        const taken = Math.min(this.#bytesLeft, length - at);
        this.#bytesLeft -= taken;
        if (this.#bytesLeft === 0) this.#state = this.#state === 'body' ? 'done' : 'chunk-end';
        return at + taken;
      }
      case 'done':
        this.#isDoubtful = true;
        return this.#replace(at, length, '');
      default:
        return this.#line(at);
    }
  }

  #head(at: number): number | undefined {
    const input = this.#input;
    if (input[at] === LF || input[at] === 0x0d) {
      this.#isDoubtful = true;
      return this.#replace(at, at + 1, '');
    }
    const end = endOfHead(input, at);
    if ((end ?? input.length) - at > MAX_HEAD_BYTES) {
      throw new ResponseFlaw(`its head is longer than ${MAX_HEAD_BYTES / 1024} KB`);
    }
    if (end === undefined) {
      if ('HTTP/'.startsWith(input.toString('latin1', at, at + 5).toUpperCase())) return undefined;
      throw new ResponseFlaw(NO_STATUS_LINE);
    }
    const given = input.toString('latin1', at, end);
    const { status, framing, text } = readHead(given);
    if (text !== given) this.#isDoubtful = true;
    if (status < 200 && status !== 101) {
      if (framing !== 'stream' && framing !== 0) this.#isDoubtful = true;
      return this.#replace(at, end, '');
    }

    const hasNoBody = this.#isForHead || status === 204 || status === 304;
    if (status === 101) this.#state = 'stream';
    else if (hasNoBody || framing === 0) this.#state = 'done';
    else if (framing === 'chunks') this.#state = 'size';
    else if (framing === 'stream') this.#state = 'stream';
    else [this.#state, this.#bytesLeft] = ['body', framing];
    // Some servers send the body that they announce where none belongs, and HTTP/1.0 has no chunks.
    if (hasNoBody && framing !== 0 && framing !== 'stream') this.#isDoubtful = true;
    if (framing === 'chunks' && text.startsWith('HTTP/1.0')) this.#isDoubtful = true;
    return text === given ? end : this.#replace(at, end, text);
  }

  #line(at: number): number | undefined {
    const end = this.#input.indexOf(LF, at) + 1;
    const length = (end || this.#input.length) - at;
    if (this.#state === 'chunk-end' && length > (end === 0 ? 1 : 2)) throw longerThanItsSize();
    if (length > MAX_LINE_BYTES) throw new ResponseFlaw('a chunk size or a trailer is too long');
    if (end === 0) return undefined;
    const given = this.#input.toString('latin1', at, end);
    const line = this.#state === 'size' ? this.#chunkSize(given) : this.#afterChunk(given);
    if (line === given) return end;
    this.#isDoubtful = true;
    return this.#replace(at, end, line);
  }

  #chunkSize(line: string): string {
    const [, digits] = CHUNK_SIZE.exec(line) ?? [];
    if (digits === undefined) throw new ResponseFlaw('the size of a chunk cannot be read');
    this.#bytesLeft = Number.parseInt(digits, 16);
    this.#state = this.#bytesLeft === 0 ? 'trailer' : 'chunk';
    return USUAL_CHUNK_SIZE.test(line) ? line : `${digits}\r\n`;
  }

  /** The line end after a chunk's data, or a trailer, which is dropped. */
  #afterChunk(line: string): string {
    const isEmpty = line === '\r\n' || line === '\n';
    if (!isEmpty && this.#state === 'chunk-end') throw longerThanItsSize();
    if (!isEmpty) return '';
    this.#state = this.#state === 'trailer' ? 'done' : 'size';
    return '\r\n';
  }

  #replace(from: number, to: number, text: string): number {
    if (from > this.#unchangedFrom) {
      this.#parts.push(this.#input.subarray(this.#unchangedFrom, from));
    }
    if (text !== '') this.#parts.push(Buffer.from(text, 'latin1'));
    this.#unchangedFrom = to;
    return to;
  }
}

/** Just past the first empty line, whichever way lines end. */
function endOfHead(bytes: Buffer, from: number): number | undefined {
  for (let at = from; at < bytes.length; at++) {
    if (bytes[at] !== LF) continue;
    const next = bytes[at + 1] === 0x0d ? at + 2 : at + 1;
    if (bytes[next] === LF) return next + 1;
  }
  return undefined;
}

function longerThanItsSize(): ResponseFlaw {
  return new ResponseFlaw('a chunk is longer than its size');
}
