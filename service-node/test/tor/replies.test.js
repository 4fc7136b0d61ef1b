import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ReplyParser } from '#service/tor/replies.js';

const STREAM =
  '650 CIRC 7 BUILT\r\n' +
  '250-version=0.4.9\r\n250+text=\r\nfirst\r\n\r\n..dotted\r\n250 not the end\r\n.\r\n250 OK\r\n' +
  '552 Unrecognized key\r\n';

test('replies are the same wherever the stream is cut', () => {
  const cuts = fc.uniqueArray(fc.nat(STREAM.length), { maxLength: 60 });
  const property = fc.property(cuts, (points) => {
    const edges = [0, ...points.toSorted((a, b) => a - b)];
    const parser = new ReplyParser();
    const replies = edges.flatMap((from, i) => [...parser.push(STREAM.slice(from, edges[i + 1]))]);
    expect(replies).toEqual([
      { status: 650, lines: [{ text: 'CIRC 7 BUILT' }] },
      {
        status: 250,
        lines: [
          { text: 'version=0.4.9' },
          { text: 'text=', block: 'first\n\n.dotted\n250 not the end\n' },
          { text: 'OK' },
        ],
      },
      { status: 552, lines: [{ text: 'Unrecognized key' }] },
    ]);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['line', 'x'.repeat(5_000_000)],
  ['block', `250+text=\r\n${'\r\n'.repeat(2_500_000)}`],
  ['list of lines', '250-more\r\n'.repeat(500_000)],
])('an endless %s is refused', (_, text) => {
  expect(() => [...new ReplyParser().push(text)]).toThrow('larger than 4 MiB');
});

test('the size limit is for each reply, not for the connection', () => {
  const replies = [...new ReplyParser().push(`650 ${'x'.repeat(1_000_000)}\r\n`.repeat(6))];
  expect(replies).toHaveLength(6);
});
