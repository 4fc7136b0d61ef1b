import { constants } from 'node:os';

/** Something the user can put right; shown as its message, without a stack trace. */
export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} [exitCode] 2 for wrong usage
   */
  constructor(message, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** Not a `Failure`, so that no fallback or later step runs after Ctrl-C. */
export class Interrupted extends Error {
  /** @param {NodeJS.Signals} signal */
  constructor(signal) {
    super(`stopped by ${signal}`);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/**
 * Reports progress on stderr, leaving stdout to results.
 * @param {string} message
 */
export function say(message) {
  console.error(`postern: ${message}`);
}

/**
 * Says something that must not be lost among a test run's output.
 * @param {string[]} lines
 */
export function shout(lines) {
  const rule = '!'.repeat(80);
  console.error(['', rule, ...lines.map((line) => `!! ${line}`), rule, ''].join('\n'));
}

export function isCi() {
  return !['', '0', 'false'].includes(process.env.CI ?? '');
}

/**
 * Runs `attempt`, and returns the `Failure` that ended it, if one did.
 * @param {() => Promise<unknown>} attempt
 */
export async function failureOf(attempt) {
  try {
    await attempt();
    return undefined;
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

/**
 * Runs the body of an entry point with the command line's arguments.
 * @param {(args: string[]) => Promise<void>} body
 */
export async function script(body) {
  try {
    await body(process.argv.slice(2));
  } catch (error) {
    if (!(error instanceof Failure || error instanceof Interrupted)) throw error;
    say(error.message);
    process.exitCode = error.exitCode;
  }
}
