/**
 * Reads a stream to its end, or until it has more than `maxBytes`: the caller checks the length.
 * `reserve` is told of each growth in memory beforehand, and may throw.
 */
export async function readCapped(
  chunks: AsyncIterable<Uint8Array>,
  maxBytes: number,
  reserve?: (bytes: number) => void,
): Promise<Uint8Array<ArrayBuffer>> {
  // One buffer, since a list of one-byte chunks would take far more memory than its bytes.
  let buffer = new Uint8Array();
  let length = 0;
  for await (const chunk of chunks) {
    const end = Math.min(length + chunk.length, maxBytes + 1);
    if (end > buffer.length) {
      const size = Math.max(end, Math.min(2 * end, maxBytes));
      reserve?.(size - buffer.length);
      const earlier = buffer;
      buffer = new Uint8Array(size);
      buffer.set(earlier);
    }
    buffer.set(chunk.subarray(0, end - length), length);
    length = end;
    if (length > maxBytes) break;
  }
  return buffer.subarray(0, length);
}
