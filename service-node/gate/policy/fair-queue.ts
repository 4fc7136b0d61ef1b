/** A queue in which flows take turns, so that sending more does not get one served more. */
export class FairQueue<Item extends { flow: unknown }> {
  readonly #byAge = new Set<Item>();
  /** In the order of their turns. */
  readonly #flows = new Map<unknown, Item[]>();
  readonly #flowsWithSeveral = new Set<Item[]>();

  get size(): number {
    return this.#byAge.size;
  }

  get oldest(): Item | undefined {
    return this.#byAge.values().next().value;
  }

  /** Oldest first. */
  items(): Item[] {
    return [...this.#byAge];
  }

  add(item: Item): void {
    const items = this.#flows.get(item.flow) ?? [];
    if (items.push(item) > 1) this.#flowsWithSeveral.add(items);
    this.#flows.set(item.flow, items);
    this.#byAge.add(item);
  }

  /** Returns whether it was there. */
  remove(item: Item): boolean {
    const items = this.#flows.get(item.flow);
    if (!this.#byAge.delete(item) || items === undefined) return false;
    items.splice(items.indexOf(item), 1);
    if (items.length < 2) this.#flowsWithSeveral.delete(items);
    if (items.length === 0) this.#flows.delete(item.flow);
    return true;
  }

  take(): Item | undefined {
    const items = this.#flows.values().next().value;
    const item = items?.[0];
    if (items === undefined || item === undefined) return undefined;
    this.remove(item);
    if (this.#flows.delete(item.flow)) this.#flows.set(item.flow, items);
    return item;
  }

  /** Who should make room for `flow` in a full queue: a second request yields to a first. */
  displacedBy(flow: unknown): Item | undefined {
    if (this.#flows.has(flow)) return undefined;
    return this.#flowsWithSeveral.values().next().value?.at(-1);
  }
}
