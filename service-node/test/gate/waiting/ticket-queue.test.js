import { describe, expect, test } from 'vitest';
import {
  MINIMUM_WAIT_SECONDS,
  TICKET_SECONDS,
  TicketQueue,
} from '#service/gate/waiting/ticket-queue.js';

/** A line on a simulated clock. Asking at a rate of 0 clears the turns that it starts with. */
function newLine() {
  let [seconds, tickets] = [1000, 0];
  const line = new TicketQueue(
    () => Math.floor(seconds),
    () => seconds * 1000,
  );
  const arrive = (waited = 0) => {
    const ticket = { id: `${tickets++}`, issued: Math.floor(seconds) - waited };
    const own = {};
    return { ticket, ask: (rate = 1, circuit = own) => line.ask(ticket, circuit, rate) };
  };
  const pass = (time) => {
    seconds += time;
  };
  return { line, arrive, pass };
}

describe('the line', () => {
  test('holds everyone for the minimum wait, and remembers nobody meanwhile', () => {
    const { line, arrive, pass } = newLine();
    const visitor = arrive();
    pass(MINIMUM_WAIT_SECONDS - 1);
    expect(visitor.ask()).toBe('early');
    expect(line.size).toBe(0);
    pass(1);
    expect(visitor.ask()).toBe('ready');
    expect(line.isUsed(visitor.ticket)).toBe(true);
  });

  test('serves the oldest first, however often the young ask', () => {
    const { arrive, pass } = newLine();
    let waiting = [10, 20, 30, 40, 50].map((waited) => ({ waited, ...arrive(waited) }));
    for (const visitor of waiting) expect(visitor.ask(0)).toBe('queued');
    const served = [];
    for (let step = 0; step < 400; step++) {
      pass(0.25);
      waiting = waiting.filter(({ waited, ask }) => {
        const asksNow = waited < 30 || step % 16 === 0;
        return !(asksNow && ask(0.125) === 'ready' && served.push(waited));
      });
    }
    expect(served).toEqual([50, 40, 30, 20, 10]);
  });

  test('keeps a turn for the oldest, but not once they have left', () => {
    const { arrive, pass } = newLine();
    const [gone, present] = [arrive(60), arrive(30)];
    gone.ask(0);
    pass(16);
    expect(present.ask(1 / 16)).toBe('queued');
    pass(4);
    expect(present.ask(1 / 16)).toBe('ready');
  });

  test('keeps a place for a ticket that moves to a new circuit', () => {
    const { arrive, pass } = newLine();
    const [first, second] = [arrive(30), arrive(30)];
    first.ask(0);
    second.ask(0);
    expect(first.ask(0, {})).toBe('queued');
    pass(1);
    expect([second.ask(), first.ask(1, {})]).toEqual(['queued', 'ready']);
  });

  test('gives a circuit one place, however many tickets it shows', () => {
    const { arrive, pass } = newLine();
    const circuit = {};
    for (let count = 0; count < 100; count++) arrive(600).ask(0, circuit);
    pass(2);
    expect(arrive(10).ask()).toBe('ready');
  });

  test('gives a circuit one pass for each minimum wait', () => {
    const { arrive, pass } = newLine();
    const [circuit, first, second] = [{}, arrive(600), arrive(600)];
    expect([first.ask(1, circuit), second.ask(1, circuit)]).toEqual(['ready', 'queued']);
    pass(MINIMUM_WAIT_SECONDS);
    expect(second.ask(1, circuit)).toBe('ready');
  });

  test('lets a flood that waits in at the rate, and a visitor in after those before them', () => {
    const { line, arrive, pass } = newLine();
    let flood = Array.from({ length: 600 }, () => arrive(10));
    const visitor = arrive();
    let seconds = 0;
    for (; visitor.ask(2) !== 'ready' && seconds < 1000; seconds += 4) {
      pass(4);
      flood = flood.map((bot) => (bot.ask(2) === 'ready' ? arrive() : bot));
      expect(line.size).toBeLessThanOrEqual(400 + 4 + 2 * (seconds + 4));
    }
    expect(seconds).toBeGreaterThanOrEqual(296);
    expect(seconds).toBeLessThanOrEqual(304);
  });

  test('saves up few turns, whatever the rate, and forgets tickets that have expired', () => {
    const { line, arrive, pass } = newLine();
    pass(86_400);
    const answers = Array.from({ length: 2000 }, () => arrive(10).ask(Infinity));
    expect(answers.filter((answer) => answer === 'ready')).toHaveLength(400);
    expect(line.size).toBe(800);
    pass(TICKET_SECONDS);
    arrive(10).ask();
    expect(line.size).toBe(1);
  });
});

test.each([
  [60, 2],
  [30, 0.5],
  [3, 5],
])('behind %i others at %d a second, the expected wait is near the real one', (others, rate) => {
  const { line, arrive, pass } = newLine();
  let waiting = Array.from({ length: others }, () => arrive(MINIMUM_WAIT_SECONDS));
  for (const visitor of waiting) visitor.ask(0);
  expect(line.expectedSeconds(undefined, 0)).toBe(Infinity);
  const expected = line.expectedSeconds(undefined, rate);
  waiting.push(arrive());
  let waited = 0;
  for (; waiting.length > 0; waited++) {
    pass(1);
    waiting = waiting.filter(({ ask }) => ask(rate) !== 'ready');
  }
  expect(Math.abs(waited - expected)).toBeLessThanOrEqual(1);
});
