import { messageOf } from '../../sdk-ts/errors.js';

/** For `catch`: throws again, naming the file or store that the error is about. */
export function cannotUse(what: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`cannot use ${what}: ${messageOf(cause)}`, { cause });
  };
}
