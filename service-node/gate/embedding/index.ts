/** `postern/service` */

export { type ErrorCode, PosternError } from '../../../sdk-ts/errors.js';
export type { Rule } from '../rules.js';
export { createGate, type GateMiddleware } from './middleware.js';
export type { GateOptions } from './options.js';
