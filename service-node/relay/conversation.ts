/** The answering end of one channel. It has no timers, and speaks only when it is polled. */

import { type Bytes, randomBytes, readUint32 } from '../../sdk-ts/wire/bytes.js';
import {
  encodeFrame,
  encodeSet,
  type Frame,
  indicesOf,
  MAX_REQUEST_BYTES,
  PIECE_BYTES,
  Pieces,
  pieceOf,
  readPoll,
  setHas,
  WINDOW,
} from '../../sdk-ts/wire/frames.js';

export interface ConversationParts {
  /** Never rejects. */
  answer(request: Bytes): Promise<Uint8Array>;
  send(address: Uint8Array, message: Uint8Array): void;
  /** Told of each change in the memory that is held. */
  charge(bytes: number): void;
}

type Poll = ReturnType<typeof readPoll>;

interface Turn {
  number: number;
  serial: number;
  bytes: number;
  /** Gone once the request is being answered. */
  pieces?: Pieces | undefined;
  /** The poll to serve when the response comes. */
  pending?: Poll | undefined;
  response?: { bytes: Uint8Array; edition: number; piecesLeft: number };
}

/** What a link's buffer takes at once. */
const PIECES_PER_POLL = 128;
/** One small poll brings many packets, so a response is sent only so many times over. */
const COPIES = { each: 6, spare: 32 };

export class Conversation {
  readonly #parts: ConversationParts;
  readonly #turns = new Map<number, Turn>();

  constructor(parts: ConversationParts) {
    this.#parts = parts;
  }

  take(frame: Frame): void {
    const turn = this.#turnOf(frame.request);
    if (turn === undefined) return;
    if (frame.type === 'piece') this.#takePiece(turn, frame);
    else if (frame.type === 'poll' && frame.serial > turn.serial) this.#takePoll(turn, frame);
  }

  close(): void {
    for (const turn of this.#turns.values()) this.#drop(turn);
  }

  #turnOf(number: number): Turn | undefined {
    if (!this.#turns.has(number)) this.#turns.set(number, { number, serial: 0, bytes: 0 });
    if (this.#turns.size > WINDOW) this.#drop(this.#turns.get(Math.min(...this.#turns.keys())));
    return this.#turns.get(number);
  }

  #takePiece(turn: Turn, frame: Frame): void {
    if (turn.pending || turn.response || frame.length > MAX_REQUEST_BYTES) return;
    turn.pieces ??= new Pieces(frame.length);
    if (turn.pieces.add(frame)) this.#hold(turn, turn.bytes + PIECE_BYTES);
  }

  #takePoll(turn: Turn, frame: Frame): void {
    const poll = readPoll(frame);
    turn.serial = frame.serial;
    const request = turn.pieces?.whole();
    if (request) {
      [turn.pieces, turn.pending] = [undefined, poll];
      void this.#parts.answer(request).then((response) => this.#finish(turn, response));
    }

    if (turn.response) {
      this.#serve(turn, poll);
    } else if (turn.pending) {
      if (poll.wanted.some(Boolean)) turn.pending = poll;
      this.#say(turn, poll, { type: 'working' });
    } else {
      this.#say(turn, poll, { type: 'lacking', body: encodeSet(turn.pieces?.held() ?? []) });
    }
  }

  #finish(turn: Turn, bytes: Uint8Array): void {
    if (this.#turns.get(turn.number) !== turn) return;
    const piecesLeft = indicesOf(bytes.length).length * COPIES.each + COPIES.spare;
    turn.response = { bytes, edition: readUint32(randomBytes(4)), piecesLeft };
    if (turn.pending) this.#serve(turn, turn.pending);
    this.#hold(turn, bytes.length);
  }

  #serve(turn: Turn, poll: Poll): void {
    const { response } = turn;
    if (response === undefined) return;
    const { bytes, edition } = response;
    const indices = indicesOf(bytes.length)
      .filter((index) => setHas(poll.wanted, index))
      .slice(0, Math.min(PIECES_PER_POLL, response.piecesLeft));
    response.piecesLeft -= indices.length;
    for (const index of indices) {
      this.#say(turn, poll, { type: 'piece', edition, ...pieceOf(bytes, index) });
    }
    this.#say(turn, poll, { type: 'ready', edition, length: bytes.length });
  }

  #say({ number, serial }: Turn, to: Poll, frame: Pick<Frame, 'type'> & Partial<Frame>): void {
    this.#parts.send(to.address, encodeFrame({ ...frame, request: number, serial }));
  }

  /** Last in its caller, since the charge may close this conversation. */
  #hold(turn: Turn, bytes: number): void {
    const change = bytes - turn.bytes;
    turn.bytes = bytes;
    this.#parts.charge(change);
  }

  #drop(turn: Turn | undefined): void {
    if (turn && this.#turns.delete(turn.number)) this.#hold(turn, 0);
  }
}
