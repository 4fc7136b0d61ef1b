/** The answering end of one channel. It has no timers, and sends only in reply to a poll. */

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

export interface ConversationDeps {
  /** Never rejects. */
  answer(request: Bytes): Promise<Uint8Array>;
  send(address: Uint8Array, message: Uint8Array): void;
  /** Told of each change in the memory that is held. */
  charge(bytes: number): void;
}

type Poll = ReturnType<typeof readPoll>;

interface Exchange {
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
  readonly #deps: ConversationDeps;
  readonly #exchanges = new Map<number, Exchange>();

  constructor(deps: ConversationDeps) {
    this.#deps = deps;
  }

  take(frame: Frame): void {
    const exchange = this.#exchangeOf(frame.request);
    if (exchange === undefined) return;
    if (frame.type === 'piece') this.#takePiece(exchange, frame);
    else if (frame.type === 'poll' && frame.serial > exchange.serial)
      this.#takePoll(exchange, frame);
  }

  close(): void {
    for (const exchange of this.#exchanges.values()) this.#drop(exchange);
  }

  #exchangeOf(number: number): Exchange | undefined {
    if (!this.#exchanges.has(number)) this.#exchanges.set(number, { number, serial: 0, bytes: 0 });
    if (this.#exchanges.size > WINDOW)
      this.#drop(this.#exchanges.get(Math.min(...this.#exchanges.keys())));
    return this.#exchanges.get(number);
  }

  #takePiece(exchange: Exchange, frame: Frame): void {
    if (exchange.pending || exchange.response || frame.length > MAX_REQUEST_BYTES) return;
    exchange.pieces ??= new Pieces(frame.length);
    if (exchange.pieces.add(frame)) this.#account(exchange, exchange.bytes + PIECE_BYTES);
  }

  #takePoll(exchange: Exchange, frame: Frame): void {
    const poll = readPoll(frame);
    exchange.serial = frame.serial;
    const request = exchange.pieces?.whole();
    if (request) {
      [exchange.pieces, exchange.pending] = [undefined, poll];
      void this.#deps.answer(request).then((response) => this.#finish(exchange, response));
    }

    if (exchange.response) {
      this.#serve(exchange, poll);
    } else if (exchange.pending) {
      if (poll.wanted.some(Boolean)) exchange.pending = poll;
      this.#send(exchange, poll, { type: 'working' });
    } else {
      const body = encodeSet(exchange.pieces?.held() ?? []);
      this.#send(exchange, poll, { type: 'lacking', body });
    }
  }

  #finish(exchange: Exchange, bytes: Uint8Array): void {
    if (this.#exchanges.get(exchange.number) !== exchange) return;
    const piecesLeft = indicesOf(bytes.length).length * COPIES.each + COPIES.spare;
    exchange.response = { bytes, edition: readUint32(randomBytes(4)), piecesLeft };
    if (exchange.pending) this.#serve(exchange, exchange.pending);
    this.#account(exchange, bytes.length);
  }

  #serve(exchange: Exchange, poll: Poll): void {
    const { response } = exchange;
    if (response === undefined) return;
    const { bytes, edition } = response;
    const indices = indicesOf(bytes.length)
      .filter((index) => setHas(poll.wanted, index))
      .slice(0, Math.min(PIECES_PER_POLL, response.piecesLeft));
    response.piecesLeft -= indices.length;
    for (const index of indices) {
      this.#send(exchange, poll, { type: 'piece', edition, ...pieceOf(bytes, index) });
    }
    this.#send(exchange, poll, { type: 'ready', edition, length: bytes.length });
  }

  #send({ number, serial }: Exchange, to: Poll, frame: Pick<Frame, 'type'> & Partial<Frame>): void {
    this.#deps.send(to.address, encodeFrame({ ...frame, request: number, serial }));
  }

  /** Call it last, since going over the memory cap may close this conversation. */
  #account(exchange: Exchange, bytes: number): void {
    const change = bytes - exchange.bytes;
    exchange.bytes = bytes;
    this.#deps.charge(change);
  }

  #drop(exchange: Exchange | undefined): void {
    if (exchange && this.#exchanges.delete(exchange.number)) this.#account(exchange, 0);
  }
}
