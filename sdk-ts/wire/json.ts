import * as v from 'valibot';
import { malformed } from '../errors.js';

export const wholeNumber = (min: number, max = Number.MAX_SAFE_INTEGER) =>
  v.pipe(v.number(), v.integer(), v.minValue(min), v.maxValue(max));
export const unixTime = wholeNumber(0);
export const hex32 = v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/));
/** As `URL` writes it, with its slash. */
export const origin = v.pipe(
  v.string(),
  v.check((url) => /^https?:/.test(url) && URL.canParse(url) && url === `${new URL(url).origin}/`),
);

/** The error names `subject` and the offending member, and quotes nothing from the stranger. */
export function parseJson<Schema extends v.GenericSchema>(
  schema: Schema,
  text: string,
  subject: string,
): v.InferOutput<Schema> {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw malformed(`${subject} is not JSON`);
  }
  const result = v.safeParse(schema, json, { abortEarly: true });
  if (result.success) return result.output;
  const member = v.getDotPath(result.issues[0]) ?? 'body';
  // The path may end with a key of the stranger's choosing.
  throw malformed(
    `${subject} has a missing or invalid ${/^[\w.-]{1,80}$/.exec(member) ?? 'member'}`,
  );
}
