import { messageOf } from '../../sdk-ts/errors.js';

/** For `catch`: throws again, as "cannot `action`: reason". */
export function cannot(action: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`cannot ${action}: ${messageOf(cause)}`, { cause });
  };
}

/** The same for a file, a folder or a store. */
export function cannotUse(what: string): (cause: unknown) => never {
  return cannot(`use ${what}`);
}

/** The system's code for a failure, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** For `catch`: undefined if the error has one of these codes, and any other is thrown again. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error) ?? '')) throw error;
  };
}

/** Stored data that a later release wrote. It is left untouched. */
export class NewerFormatError extends Error {
  constructor(found: number | string, known: number) {
    super(`it has format ${found}, and this Postern reads format ${known}`);
  }
}
