/** Simulated time and seeded chance, so that an hour of siege takes a moment and always ends alike. */
export class Simulator {
  now = 0;
  /** A binary heap, soonest first. */
  readonly #events: { at: number; run(): void }[] = [];
  #seed: number;

  constructor(seed: number) {
    this.#seed = seed;
  }

  readonly stopwatch = (): number => this.now;

  /** Above 0 and below 1: a Weyl sequence through MurmurHash3's finaliser. */
  random(): number {
    this.#seed = (this.#seed + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#seed ^ (this.#seed >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  }

  exponential(mean: number): number {
    return -mean * Math.log(this.random());
  }

  after(milliseconds: number, run: () => void): void {
    const event = { at: this.now + milliseconds, run };
    let place = this.#events.length;
    for (let parent = this.#events[(place - 1) >> 1]; parent && parent.at > event.at; ) {
      this.#events[place] = parent;
      place = (place - 1) >> 1;
      parent = this.#events[(place - 1) >> 1];
    }
    this.#events[place] = event;
  }

  /** Runs at random moments, `perSecond` on average, until the returned function is called. */
  atRate(perSecond: number, run: () => void): () => void {
    return this.repeat(() => this.exponential(1000 / perSecond), run);
  }

  repeat(gap: () => number, run: () => void): () => void {
    let isStopped = false;
    const again = (): void =>
      this.after(gap(), () => {
        if (isStopped) return;
        run();
        again();
      });
    again();
    return () => {
      isStopped = true;
    };
  }

  pass(seconds: number): void {
    const end = this.now + seconds * 1000;
    for (let event = this.#events[0]; event && event.at <= end; event = this.#events[0]) {
      this.#dropFirst();
      this.now = event.at;
      event.run();
    }
    this.now = end;
  }

  #dropFirst(): void {
    const [events, last] = [this.#events, this.#events.pop()];
    if (last === undefined || events.length === 0) return;
    const timeAt = (place: number): number => events[place]?.at ?? Infinity;
    let place = 0;
    for (;;) {
      const child = 2 * place + (timeAt(2 * place + 2) < timeAt(2 * place + 1) ? 2 : 1);
      const next = events[child];
      if (next === undefined || next.at >= last.at) break;
      events[place] = next;
      place = child;
    }
    events[place] = last;
  }
}
