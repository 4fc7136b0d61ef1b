/**
 * The one rule of every bounded table: when it is full, the lowest rank's heaviest flow loses an
 * entry, and never to a newcomer of a lower rank. Each step takes constant time.
 */

/** A flood moves entries several times for each request, and sets would make garbage each time. */
class List<Node extends { previous: Node | undefined; next: Node | undefined }> {
  first: Node | undefined;
  last: Node | undefined;
  size = 0;

  push(node: Node): void {
    node.previous = this.last;
    node.next = undefined;
    if (this.last) this.last.next = node;
    else this.first = node;
    this.last = node;
    this.size += 1;
  }

  remove({ previous, next }: Node): void {
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    this.size -= 1;
  }
}

interface Entry<Item> {
  item: Item;
  holding: Holding<Item>;
  previous: Entry<Item> | undefined;
  next: Entry<Item> | undefined;
}

/** One flow's entries at one rank, oldest first. */
class Holding<Item> extends List<Entry<Item>> {
  readonly rank: Rank<Item>;
  readonly flow: unknown;
  previous: Holding<Item> | undefined;
  next: Holding<Item> | undefined;

  constructor(rank: Rank<Item>, flow: unknown) {
    super();
    this.rank = rank;
    this.flow = flow;
  }
}

/** The flows of one rank, grouped by how many entries they have. */
class Rank<Item> {
  readonly #holdings = new Map<unknown, Holding<Item>>();
  /** Within a count, the flow that has been unchanged longest comes first. */
  readonly #byCount = new Map<number, List<Holding<Item>>>();
  #most = 0;

  /** The oldest entry of the heaviest flow. */
  get loser(): Entry<Item> | undefined {
    return this.#byCount.get(this.#most)?.first?.first;
  }

  countOf(flow: unknown): number {
    return this.#holdings.get(flow)?.size ?? 0;
  }

  add(item: Item, flow: unknown): Entry<Item> {
    const holding = this.#holdings.get(flow) ?? new Holding(this, flow);
    if (holding.size === 0) this.#holdings.set(flow, holding);
    const entry: Entry<Item> = { item, holding, previous: undefined, next: undefined };
    holding.push(entry);
    this.#regroup(holding, holding.size - 1);
    return entry;
  }

  delete(entry: Entry<Item>): void {
    const { holding } = entry;
    holding.remove(entry);
    if (holding.size === 0) this.#holdings.delete(holding.flow);
    this.#regroup(holding, holding.size + 1);
  }

  #regroup(holding: Holding<Item>, from: number): void {
    const { size } = holding;
    const left = this.#byCount.get(from);
    left?.remove(holding);
    if (left?.size === 0) this.#byCount.delete(from);
    if (size > 0) {
      const joined = this.#byCount.get(size) ?? new List();
      if (joined.size === 0) this.#byCount.set(size, joined);
      joined.push(holding);
    }
    if (size > this.#most || !this.#byCount.has(this.#most)) this.#most = size;
  }
}

export class FairTable<Item> {
  capacity: number;
  readonly #entries = new Map<Item, Entry<Item>>();
  readonly #ranks: (Rank<Item> | undefined)[] = [];

  constructor(capacity: number) {
    this.capacity = capacity;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Who would be the next to lose its place. */
  get loser(): Item | undefined {
    return this.#ranks.find((rank) => rank?.loser)?.loser?.item;
  }

  has(item: Item): boolean {
    return this.#entries.has(item);
  }

  /** How many entries a flow has at a rank. */
  countOf(rank: number, flow: unknown): number {
    return this.#ranks[rank]?.countOf(flow) ?? 0;
  }

  /** In the order in which they were added or last moved. */
  items(): IterableIterator<Item> {
    return this.#entries.keys();
  }

  /**
   * Adds an entry, or moves one. `rank` is a small whole number, and 0 is the lowest.
   * Returns the entry that lost its place, which may be this one.
   */
  set(item: Item, rank: number, flow: unknown): Item | undefined {
    this.delete(item);
    this.#ranks[rank] ??= new Rank();
    this.#entries.set(item, this.#ranks[rank].add(item, flow));
    const loser = this.size > this.capacity ? this.loser : undefined;
    if (loser !== undefined) this.delete(loser);
    return loser;
  }

  delete(item: Item): boolean {
    const entry = this.#entries.get(item);
    if (entry === undefined) return false;
    entry.holding.rank.delete(entry);
    return this.#entries.delete(item);
  }
}
