/** What the visitor and the operator are told when the site gives no response that can be passed on. */

import { codeOf } from '../../common/errors.js';
import { Refusal } from '../refusal.js';
import { NO_STATUS_LINE, ResponseFlaw } from './response-head.js';

export interface Failure {
  refusal: Refusal;
  /** For the log. It has an error's code and never its message, which may hold a name. */
  line: string;
}

const CERTIFICATE = /CERT|UNABLE_TO_VERIFY|INVALID_CA|INVALID_PURPOSE/;
const BEFORE_SENDING = /^(connect|getaddrinfo)$/;

export function failureOf(error: Error): Failure {
  const code = codeOf(error) ?? error.name;
  if (error instanceof ResponseFlaw || code.startsWith('HPE_')) {
    const flaw = error instanceof ResponseFlaw ? error.message : `it is not valid HTTP (${code})`;
    const refusal = new Refusal('site-down', 'what it sent is not a valid response');
    return { refusal, line: `a response of the site's was refused: ${flaw}` };
  }
  const refusal = new Refusal('site-down');
  const { syscall = '' } = error as NodeJS.ErrnoException;
  refusal.mayHaveArrived = !BEFORE_SENDING.test(syscall) && !CERTIFICATE.test(code);
  // A name with several addresses fails once for each.
  if (error instanceof AggregateError) refusal.mayHaveArrived = false;
  return { refusal, line: `${connectionProblem(code)}: ${code}` };
}

function connectionProblem(code: string): string {
  if (code.startsWith('ERR_SSL_') || code === 'EPROTO') return 'TLS with the site failed';
  return CERTIFICATE.test(code) ? "the site's certificate was refused" : 'the site does not answer';
}

export function timedOut(limitMs: number): Failure {
  const line = `the site was silent for ${limitMs / 1000} s: if it needs longer, raise --upstream-timeout`;
  return { refusal: new Refusal('site-slow'), line };
}

/** The log's line for a flaw in a body, when it is too late to refuse. */
export function breakOf({ message }: ResponseFlaw): string {
  return `a response of the site's was cut short: ${message}`;
}

/** Whether it could come from a connection that the site had given up, or had left something on. */
export function mayBeStale(error: Error): boolean {
  return !(error instanceof ResponseFlaw) || error.message === NO_STATUS_LINE;
}
