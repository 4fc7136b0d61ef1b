import * as v from 'valibot';
import { malformed } from './bytes.js';

export const unixTime = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const hex32 = v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/));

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
  throw malformed(
    `${subject} has a missing or invalid ${v.getDotPath(result.issues[0]) ?? 'body'}`,
  );
}
