import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FairTable } from '#service/common/fair-table.js';

/** The rule, by looking at everything each time. */
class NaiveTable {
  entries = [];
  #changedAt = new Map();
  #changes = 0;

  constructor(capacity) {
    this.capacity = capacity;
  }

  get loser() {
    const count = ({ rank, flow }) => this.countOf(rank, flow);
    const changedAt = ({ rank, flow }) => this.#changedAt.get(`${rank} ${flow}`);
    const order = (a, b) => a.rank - b.rank || count(b) - count(a) || changedAt(a) - changedAt(b);
    return this.entries.toSorted(order)[0]?.item;
  }

  countOf(rank, flow) {
    return this.entries.filter((it) => it.rank === rank && it.flow === flow).length;
  }

  set(item, rank, flow) {
    this.delete(item);
    this.entries.push({ item, rank, flow });
    this.#changedAt.set(`${rank} ${flow}`, ++this.#changes);
    if (this.entries.length <= this.capacity) return undefined;
    const { loser } = this;
    this.delete(loser);
    return loser;
  }

  delete(item) {
    const entry = this.entries.find((it) => it.item === item);
    if (entry === undefined) return false;
    this.entries = this.entries.filter((it) => it !== entry);
    this.#changedAt.set(`${entry.rank} ${entry.flow}`, ++this.#changes);
    return true;
  }
}

test('a fair table does what a naive one does, after any changes', () => {
  const step = fc.record({
    action: fc.constantFrom('set', 'set', 'set', 'delete'),
    item: fc.nat(24),
    rank: fc.constantFrom(0, 1, 4),
    flow: fc.constantFrom(undefined, 0, 'a', 'b'),
  });
  const steps = fc.array(step, { maxLength: 120, size: 'max' });
  const property = fc.property(fc.nat(16), steps, (capacity, all) => {
    const [table, model] = [new FairTable(capacity), new NaiveTable(capacity)];
    const seen = all.map(({ action, item, rank, flow }) => {
      const after = (it) => [it[action](item, rank, flow), it.loser, it.countOf(rank, flow)];
      const real = [...after(table), table.size, table.has(item), [...table.items()]];
      const outcome = after(model);
      const items = model.entries.map((it) => it.item);
      return { real, naive: [...outcome, items.length, items.includes(item), items] };
    });
    expect(seen.map(({ real }) => real)).toEqual(seen.map(({ naive }) => naive));
  });
  fc.assert(property, { seed: 8, numRuns: 300 });
});
