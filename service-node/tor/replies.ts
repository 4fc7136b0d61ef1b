import { TorError } from './errors.js';

/** Room for the largest descriptor or list of circuits, many times over. */
const MAX_REPLY_CHARACTERS = 4 * 1024 * 1024;

export interface ReplyLine {
  /** What follows the status and its separator. */
  text: string;
  /** The data that a `250+` or `650+` line introduces, each line ending in LF. */
  block?: string;
}

/** The answer to one command, or one event (status 650). */
export interface Reply {
  status: number;
  lines: ReplyLine[];
}

/** Cuts the text that a control port sends into replies (control-spec, section 2.3). */
export class ReplyParser {
  #partialLine = '';
  #lines: ReplyLine[] = [];
  #openBlock: Required<ReplyLine> | undefined;
  #size = 0;

  /** Yields the replies that `chunk` completes. After it throws, the stream is unusable. */
  *push(chunk: string): Generator<Reply> {
    const lines = (this.#partialLine + chunk).split('\r\n');
    this.#partialLine = lines.pop() ?? '';
    for (const line of lines) {
      this.#size += line.length + 2;
      this.#checkSize(this.#size);
      const reply = this.#take(line);
      if (reply) yield reply;
    }
    this.#checkSize(this.#size + this.#partialLine.length);
  }

  #checkSize(size: number): void {
    if (size > MAX_REPLY_CHARACTERS) {
      throw new TorError('tor_protocol', 'a reply from the control port is larger than 4 MiB');
    }
  }

  #take(line: string): Reply | undefined {
    if (this.#openBlock) {
      if (line === '.') this.#openBlock = undefined;
      else this.#openBlock.block += `${line.replace(/^\./, '')}\n`;
      return undefined;
    }
    if (!/^\d{3}[ +-]/.test(line)) {
      throw new TorError('tor_protocol', "the other end does not speak tor's control protocol");
    }
    const separator = line[3];
    const text = line.slice(4);
    if (separator === '+') this.#openBlock = { text, block: '' };
    this.#lines.push(this.#openBlock ?? { text });
    if (separator !== ' ') return undefined;

    const reply = { status: Number(line.slice(0, 3)), lines: this.#lines };
    this.#lines = [];
    this.#size = 0;
    return reply;
  }
}
