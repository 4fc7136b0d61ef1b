/**
 * An ordered collection for what comes and goes with each request. A long-lived `Set` or `Map` would
 * not do: V8 rebuilds its table in the old heap every few changes, and each discarded table keeps its
 * members, with all that they refer to, alive until a full collection.
 */

/** An item's place, which whoever added it keeps in order to remove it. */
export interface Link<Item> {
  readonly item: Item;
  previous: Link<Item> | undefined;
  next: Link<Item> | undefined;
  isRemoved: boolean;
}

export class Chain<Item> {
  #first: Link<Item> | undefined;
  #last: Link<Item> | undefined;
  #size = 0;
  #loops = 0;

  get size(): number {
    return this.#size;
  }

  get first(): Item | undefined {
    return this.#first?.item;
  }

  add(item: Item): Link<Item> {
    const link = { item, previous: this.#last, next: undefined, isRemoved: false };
    if (this.#last) this.#last.next = link;
    else this.#first = link;
    this.#last = link;
    this.#size += 1;
    return link;
  }

  /** Does nothing if it has been removed already. */
  remove(link: Link<Item> | undefined): void {
    if (link === undefined || link.isRemoved) return;
    const { previous, next } = link;
    if (previous) previous.next = next;
    else this.#first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
    // A loop that stands on it needs the way back. Otherwise that would keep earlier items alive.
    if (this.#loops === 0) link.previous = undefined;
    link.next = undefined;
    link.isRemoved = true;
    this.#size -= 1;
  }

  /** Oldest first. As with a `Set`, a loop may add and remove items, and sees the changes. */
  *[Symbol.iterator](): IterableIterator<Item> {
    this.#loops += 1;
    try {
      let link = this.#first;
      while (link) {
        yield link.item;
        while (link?.isRemoved) link = link.previous;
        link = link ? link.next : this.#first;
      }
    } finally {
      this.#loops -= 1;
    }
  }
}
