/**
 * Which connection gives way at the cap. Nobody knows who a newcomer is, so part of the table is a
 * porch, where it is safe until it has shown that, or until later newcomers push it in as a stranger.
 */

import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { type Stopwatch, systemStopwatch } from '../clock.js';
import { FairTable } from '../fair-table.js';
import { Chain, type Link } from './chain.js';
import { circuitOf } from './circuits.js';

const PORCH_SHARE = 1 / 4;
/** A browser opens about this many at once, so a flow with no more is not heavy. */
const USUAL_CONNECTIONS = 8;
/** What one pass may hold at its own rank. Its further connections rank as a stranger's. */
const RANKED = { most: 32, share: 1 / 8 };
/** A visitor who keeps a request waiting, and moves less than this, is as good as idle. */
const TRICKLE = { bytes: 1024, ms: 10_000 };
/** So that a newcomer costs the same however many connections there are. */
const CHECKS_PER_NEWCOMER = 4;
const STRANGER = 0;

/** With `stay`, only whether it is spare has changed. */
type Move = 'porch' | 'known' | 'stay';

interface Standing {
  readonly socket: Socket;
  rank: number;
  /** Undefined until it is ranked. Its circuit stands in. */
  flow: unknown;
  /** Where it is among the known, which may be below `rank`. */
  placedAt: number;
  /** Undefined while it has no request. */
  progress: Link<Progress> | undefined;
  /** Where it is yet to be put, if `pending` is set. */
  move: Move;
  pending: Link<Standing> | undefined;
}

interface Progress {
  standing: Standing;
  request: IncomingMessage;
  checkedAt: number;
  bytes: number;
  isTrickling: boolean;
}

export class ConnectionTable {
  readonly #standings = new Map<Socket, Standing>();
  /** Each connection is in one of these two. */
  readonly #porch: FairTable<Socket>;
  readonly #known = new FairTable<Socket>(Infinity);
  /** Those of the known that trickle or are idle. A partial head counts as idle. */
  readonly #spare = new FairTable<Socket>(Infinity);
  /** Those with a request, longest unchecked first. */
  readonly #busy = new Chain<Progress>();
  /**
   * While the porch has room, places matter only when a connection comes or goes. Until then each
   * connection's latest move waits here, so that its requests cost the tables nothing.
   */
  readonly #pending = new Chain<Standing>();
  readonly #cap: number;
  readonly #mostRanked: number;
  readonly #stopwatch: Stopwatch;

  constructor(cap: number, stopwatch = systemStopwatch) {
    this.#cap = cap;
    this.#porch = new FairTable(Math.ceil(cap * PORCH_SHARE));
    this.#mostRanked = Math.min(RANKED.most, Math.ceil(cap * RANKED.share));
    this.#stopwatch = stopwatch;
  }

  /** Always takes the newcomer, and closes another connection if it has to. */
  add(socket: Socket): void {
    this.#settle();
    this.#standings.set(socket, {
      socket,
      rank: STRANGER,
      flow: undefined,
      placedAt: STRANGER,
      progress: undefined,
      move: 'stay',
      pending: undefined,
    });
    socket.on('close', () => this.remove(socket));
    this.#toPorch(socket, socket);
    const loser = this.#standings.size > this.#cap ? this.#loser() : undefined;
    if (loser === undefined) return;
    this.remove(loser);
    loser.destroy();
  }

  /** Its PROXY line has been read. */
  noteCircuit(socket: Socket): void {
    this.#settle();
    if (this.#standings.has(socket)) this.#toPorch(socket);
  }

  begin(socket: Socket, request: IncomingMessage): void {
    const standing = this.#standings.get(socket);
    if (standing === undefined) return;
    this.#noteProgress(standing, request, false);
    // This request may bring a token, and checking one takes a while.
    if (standing.rank === STRANGER) this.#defer(standing, 'porch');
    else if (standing.pending === undefined) this.#defer(standing, 'stay');
  }

  /** The rank stays when the request is over, until another request changes it. */
  rank(socket: Socket, rank: number, flow: unknown): void {
    const standing = this.#standings.get(socket);
    if (standing === undefined) return;
    const isPlaced = standing.flow === flow && this.#isKnownAt(standing, rank);
    standing.rank = rank;
    standing.flow = flow;
    if (!isPlaced) this.#defer(standing, 'known');
  }

  finish(socket: Socket): void {
    const standing = this.#standings.get(socket);
    if (standing === undefined) return;
    this.#busy.remove(standing.progress);
    standing.progress = undefined;
    this.#defer(standing, 'known');
  }

  /** Whether it has that place, or is about to ask for it. */
  #isKnownAt(standing: Standing, rank: number): boolean {
    const { move, placedAt, socket } = standing;
    if (move === 'stay') return placedAt === rank && this.#known.has(socket);
    return move === 'known' && standing.rank === rank;
  }

  #defer(standing: Standing, move: Move): void {
    this.#pending.remove(standing.pending);
    standing.pending = this.#pending.add(standing);
    standing.move = move;
    // A move into a full porch pushes another out, which cannot wait.
    if (this.#porch.size + this.#pending.size > this.#porch.capacity) this.#settle();
  }

  #settle(): void {
    if (this.#pending.size === 0) return;
    // First, so that nobody is pushed out of the porch for want of a place that has been left.
    for (const { socket, move } of this.#pending) if (move !== 'stay') this.#porch.delete(socket);
    for (const standing of this.#pending) {
      const { socket, move } = standing;
      this.#pending.remove(standing.pending);
      standing.pending = undefined;
      standing.move = 'stay';
      if (move === 'porch') this.#toPorch(socket);
      else if (move === 'known') this.#toKnown(socket);
      else this.#sortSpare(standing);
    }
  }

  #toPorch(socket: Socket, flow = flowInPorch(socket)): void {
    this.#known.delete(socket);
    this.#spare.delete(socket);
    const pushed = this.#porch.set(socket, 0, flow);
    if (pushed !== undefined) this.#toKnown(pushed);
  }

  #toKnown(socket: Socket): void {
    const standing = this.#standings.get(socket);
    if (standing === undefined) return;
    const { rank, flow = circuitOf(socket) } = standing;
    this.#porch.delete(socket);
    this.#known.delete(socket);
    standing.placedAt = this.#known.countOf(rank, flow) < this.#mostRanked ? rank : STRANGER;
    this.#known.set(socket, standing.placedAt, flow);
    this.#sortSpare(standing);
  }

  #sortSpare({ socket, placedAt, progress, flow = circuitOf(socket) }: Standing): void {
    // Within a rank a trickle goes first, since it also holds a connection to the site.
    if (progress === undefined) this.#spare.set(socket, 2 * placedAt + 1, flow);
    else if (progress.item.isTrickling) this.#spare.set(socket, 2 * placedAt, flow);
    else this.#spare.delete(socket);
  }

  /** The lowest rank's heaviest flow. If none is heavy, whoever of that rank would miss it least. */
  #loser(): Socket | undefined {
    for (let check = 0; check < CHECKS_PER_NEWCOMER; check++) this.#checkProgress();
    const [heaviest, spare] = [this.#known.loser, this.#spare.loser];
    const standing = heaviest && this.#standings.get(heaviest);
    if (!heaviest || !standing || !spare) return heaviest;
    const { placedAt, flow = circuitOf(heaviest) } = standing;
    const isHeavy = this.#known.countOf(placedAt, flow) > USUAL_CONNECTIONS;
    return !isHeavy && this.#standings.get(spare)?.placedAt === placedAt ? spare : heaviest;
  }

  #checkProgress(): void {
    const progress = this.#busy.first;
    const now = this.#stopwatch();
    if (!progress || now - progress.checkedAt < TRICKLE.ms) return;
    const { request, standing } = progress;
    const { socket } = standing;
    const waitsOnVisitor =
      socket.writableLength > 0 || (!request.complete && request.readableLength === 0);
    const least = (TRICKLE.bytes * (now - progress.checkedAt)) / TRICKLE.ms;
    const isTrickling = waitsOnVisitor && bytesMoved(socket) - progress.bytes < least;
    this.#noteProgress(standing, request, isTrickling);
    if (this.#known.has(socket)) this.#sortSpare(standing);
  }

  #noteProgress(standing: Standing, request: IncomingMessage, isTrickling: boolean): void {
    const checkedAt = this.#stopwatch();
    const bytes = bytesMoved(standing.socket);
    this.#busy.remove(standing.progress);
    standing.progress = this.#busy.add({ standing, request, checkedAt, bytes, isTrickling });
  }

  remove(socket: Socket): void {
    this.#settle();
    this.#busy.remove(this.#standings.get(socket)?.progress);
    for (const it of [this.#standings, this.#porch, this.#known, this.#spare]) it.delete(socket);
  }
}

/** Or a flood with one connection on each circuit would push out a browser's before its own. */
function flowInPorch(socket: Socket): object {
  const circuit = circuitOf(socket);
  return circuit.sockets.size > USUAL_CONNECTIONS ? circuit : socket;
}

function bytesMoved(socket: Socket): number {
  return socket.bytesRead + socket.bytesWritten - socket.writableLength;
}
