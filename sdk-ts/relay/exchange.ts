/** One request and its response, over a path that may lose any frame. */

import { malformed, PosternError } from '../errors.js';
import { type Bytes, concat } from '../wire/bytes.js';
import {
  encodeFrame,
  encodeSet,
  type Frame,
  indicesOf,
  MAX_RESPONSE_BYTES,
  Pieces,
  pieceOf,
  setHas,
} from '../wire/frames.js';
import { hostClock } from './link-payment.js';
import { RetransmissionTimer } from './retransmission.js';

const FIRST_WAIT_MS = 30;
/** Enough if half of all frames are lost. It bounds what a server can make us send. */
const MAX_ATTEMPTS = 64;
const EVERY_PIECE = indicesOf(MAX_RESPONSE_BYTES);

export interface SessionPath {
  address: Uint8Array;
  /** The shortest round trip seen. */
  rttMs: number;
  /** Unix seconds. */
  expires: number;
  clock?: () => number;
  send(message: Uint8Array): void;
}

/** A relay on the path is down, or has crashed and so ended its sessions. */
export class SilentPathError extends PosternError {
  constructor() {
    super('network', 'the path through the relays has gone silent');
  }
}

export class Exchange {
  readonly response: Promise<Bytes>;
  readonly #path: SessionPath;
  readonly #number: number;
  readonly #request: Uint8Array;
  #settle: (outcome: Bytes | Error) => void = () => {};
  #received: { edition: number; pieces: Pieces } | undefined;
  #retransmission: RetransmissionTimer;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #serial = 0;
  #polledAt = 0;
  /** An answer to this poll, or to a later one, comes after all that the attempt will bring. */
  #attemptSerial = 0;
  #attempts = 0;

  constructor(path: SessionPath, number: number, request: Uint8Array) {
    [this.#path, this.#number, this.#request] = [path, number, request];
    this.#retransmission = new RetransmissionTimer(path.rttMs, FIRST_WAIT_MS);
    this.response = new Promise((resolve, reject) => {
      this.#settle = (outcome) => (outcome instanceof Error ? reject(outcome) : resolve(outcome));
    });
    this.#attempt(indicesOf(request.length), EVERY_PIECE);
  }

  take(frame: Frame): void {
    if (frame.length > MAX_RESPONSE_BYTES) this.#settle(malformed('the answer is too long'));
    else if (frame.type === 'piece') this.#takePiece(frame);
    else if (frame.serial >= this.#attemptSerial) this.#takeAnswer(frame);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #takeAnswer(frame: Frame): void {
    if (frame.serial === this.#serial) {
      this.#path.rttMs = Math.min(this.#path.rttMs, performance.now() - this.#polledAt);
    }

    if (frame.type === 'lacking') {
      this.#received = undefined;
      const lost = indicesOf(this.#request.length).filter((index) => !setHas(frame.body, index));
      this.#attempt(lost, EVERY_PIECE);
    } else if (frame.type === 'ready') {
      this.#attempt([], this.#piecesFor(frame).missing());
    } else {
      this.#retransmission.renew();
    }
  }

  #takePiece(frame: Frame): void {
    const pieces = this.#piecesFor(frame);
    if (!pieces.add(frame)) return;
    const whole = pieces.whole();
    if (whole) this.#settle(whole);
    else this.#restartTimer();
  }

  #piecesFor({ edition, length }: Frame): Pieces {
    if (this.#received?.edition !== edition)
      this.#received = { edition, pieces: new Pieces(length) };
    return this.#received.pieces;
  }

  #attempt(toSend: number[], wanted: number[]): void {
    if (this.#attempts++ >= MAX_ATTEMPTS) {
      this.#fail('the relays lose too many packets');
      return;
    }
    for (const index of toSend) {
      const piece = pieceOf(this.#request, index);
      this.#path.send(encodeFrame({ type: 'piece', request: this.#number, ...piece }));
    }
    this.#poll(wanted);
    this.#attemptSerial = this.#serial;
    this.#restartTimer();
  }

  #poll(wanted: number[]): void {
    this.#serial += 1;
    this.#polledAt = performance.now();
    const body = concat([this.#path.address, encodeSet(wanted)]);
    const poll = encodeFrame({ type: 'poll', request: this.#number, serial: this.#serial, body });
    this.#path.send(poll);
  }

  #restartTimer(): void {
    this.#retransmission = new RetransmissionTimer(this.#path.rttMs, FIRST_WAIT_MS);
    this.#wait();
  }

  /** After a timeout it polls without asking for pieces, so that a slow path is not filled with copies. */
  #wait(): void {
    clearTimeout(this.#timer);
    const { expires, clock = hostClock } = this.#path;
    const probe = (): void => {
      this.#poll([]);
      this.#wait();
    };
    if (this.#retransmission.isExhausted) this.#settle(new SilentPathError());
    else if (clock() >= expires) this.#fail('the session has expired');
    else this.#timer = setTimeout(probe, this.#retransmission.next());
  }

  #fail(message: string): void {
    this.#settle(new PosternError('network', message));
  }
}
