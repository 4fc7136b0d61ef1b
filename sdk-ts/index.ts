export { Postern, type PosternOptions } from './client/postern.js';
export type { Progress, WorkOptions } from './equix/prove.js';
export { type ErrorCode, PosternError } from './errors.js';
export { pageStorage } from './wallet/page-storage.js';
export type { Storage } from './wallet/storage.js';
export type { KeyClass } from './wire/issuer-directory.js';
