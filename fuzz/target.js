import { PosternError } from '#sdk/errors.js';

/**
 * @typedef {object} Target
 * @property {(string | Uint8Array)[]} samples Inputs that it accepts. It takes text if they are text.
 * @property {Function} parse Refuses by throwing, or by returning undefined.
 * @property {(error: unknown) => boolean} [refusal] The only errors that `parse` may throw.
 * @property {Function} [check] Asserts what holds of an accepted result and its input.
 */

/**
 * Rejects if `bytes` break a property of the target. Otherwise, whether they were accepted.
 * @param {Target} target
 * @param {Uint8Array} bytes
 */
export async function attempt({ samples, parse, refusal, check }, bytes) {
  const input =
    typeof samples[0] === 'string' ? Buffer.from(bytes).toString() : Uint8Array.from(bytes);
  let result;
  try {
    result = await parse(input);
  } catch (error) {
    if (!refusal?.(error)) throw error;
  }
  if (result === undefined) return false;
  await check?.(result, input);
  return true;
}

export const coded = (code) => (error) => error instanceof PosternError && error.code === code;

/** An error that we worded, with nothing in it that a terminal would act on. */
export const worded = (pattern) => (error) =>
  error instanceof Error &&
  !(error.cause instanceof TypeError || error.cause instanceof WebAssembly.RuntimeError) &&
  pattern.test(error.message) &&
  !/\p{Cc}/u.test(error.message);
