import fc from 'fast-check';

/** What means something to one parser or another. */
const WORDS = [
  ...['"', '\\', ',', ';', '=', ':', '/', '.', '..', '%', '%2e', '#', '@', ' ', '\t', '\r\n', '\0'],
  ...['0', '-1', '1e999', '9'.repeat(20), 'null', '[]', '{}', '__proto__', 'é', '\ufeff', '\x1b'],
  ...['.onion', '%2f', '%5c', '/..', '/%2e%2e'],
].map((word) => Buffer.from(word));

/** As much as a request's headers can hold. */
const MAX_INSERTED_BYTES = 16_000;

const edit = fc.record({
  at: fc.noBias(fc.nat()),
  removed: fc.constantFrom(0, 0, 1, 1, 1, 2, 8, Infinity),
  inserted: fc.oneof(
    fc.constantFrom(...WORDS),
    fc.uint8Array({ maxLength: 2 }),
    // So many bytes of the input itself, from the same place.
    fc.integer({ min: 1, max: 40 }),
  ),
  times: fc.oneof({ arbitrary: fc.constant(1), weight: 12 }, fc.constantFrom(2, 30, 300, 16_000)),
});

function apply(bytes, { at, removed, inserted, times }) {
  const start = at % (bytes.length + 1);
  const piece = typeof inserted === 'number' ? bytes.subarray(start, start + inserted) : inserted;
  const filler = Buffer.alloc(Math.min(piece.length * times, MAX_INSERTED_BYTES), piece);
  return Buffer.concat([bytes.subarray(0, start), filler, bytes.subarray(start + removed)]);
}

/** One of the samples, after one to three edits. */
export function mutantsOf(samples) {
  return fc
    .tuple(fc.constantFrom(...samples), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([sample, edits]) => edits.reduce(apply, Buffer.from(sample)));
}
