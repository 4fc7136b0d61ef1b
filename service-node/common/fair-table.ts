/**
 * The one rule of every bounded table: when it is full, the lowest rank's heaviest flow loses an
 * entry, and never to a newcomer of a lower rank. Each step takes constant time.
 */

/** The flows of one rank, grouped by how many entries they have. */
class Rank<Item> {
  size = 0;
  readonly #entries = new Map<unknown, Set<Item>>();
  /** Within a count, the flow that has been unchanged longest comes first. */
  readonly #byCount = new Map<number, Set<unknown>>();
  #most = 0;

  /** The oldest entry of the heaviest flow. */
  get loser(): Item | undefined {
    const [flow] = this.#byCount.get(this.#most) ?? [];
    return this.#entries.get(flow)?.values().next().value;
  }

  countOf(flow: unknown): number {
    return this.#entries.get(flow)?.size ?? 0;
  }

  add(item: Item, flow: unknown): void {
    const items = this.#entries.get(flow) ?? new Set();
    this.#entries.set(flow, items.add(item));
    this.#regroup(flow, items.size - 1, items.size);
  }

  delete(item: Item, flow: unknown): void {
    const items = this.#entries.get(flow);
    if (!items?.delete(item)) return;
    if (items.size === 0) this.#entries.delete(flow);
    this.#regroup(flow, items.size + 1, items.size);
  }

  #regroup(flow: unknown, from: number, to: number): void {
    this.size += to - from;
    const left = this.#byCount.get(from);
    if (left?.delete(flow) && left.size === 0) this.#byCount.delete(from);
    if (to > 0) this.#byCount.set(to, (this.#byCount.get(to) ?? new Set()).add(flow));
    if (to > this.#most || !this.#byCount.has(this.#most)) this.#most = to;
  }
}

export class FairTable<Item> {
  capacity: number;
  readonly #places = new Map<Item, { rank: Rank<Item>; flow: unknown }>();
  readonly #ranks: (Rank<Item> | undefined)[] = [];

  constructor(capacity: number) {
    this.capacity = capacity;
  }

  get size(): number {
    return this.#places.size;
  }

  /** Who would be the next to lose its place. */
  get loser(): Item | undefined {
    return this.#ranks.find((rank) => rank !== undefined && rank.size > 0)?.loser;
  }

  has(item: Item): boolean {
    return this.#places.has(item);
  }

  /** How many entries a flow has at a rank. */
  countOf(rank: number, flow: unknown): number {
    return this.#ranks[rank]?.countOf(flow) ?? 0;
  }

  /** In the order in which they were added or last moved. */
  items(): IterableIterator<Item> {
    return this.#places.keys();
  }

  /**
   * Adds an entry, or moves one. `rank` is a small whole number, and 0 is the lowest.
   * Returns the entry that lost its place, which may be this one.
   */
  set(item: Item, rank: number, flow: unknown): Item | undefined {
    this.delete(item);
    this.#ranks[rank] ??= new Rank();
    this.#ranks[rank].add(item, flow);
    this.#places.set(item, { rank: this.#ranks[rank], flow });
    const loser = this.size > this.capacity ? this.loser : undefined;
    if (loser !== undefined) this.delete(loser);
    return loser;
  }

  delete(item: Item): boolean {
    const place = this.#places.get(item);
    place?.rank.delete(item, place.flow);
    return this.#places.delete(item);
  }
}
