import { hasWebAssembly } from '../common/webassembly.js';
import { PosternError } from '../errors.js';

/** The puzzle has no version in JavaScript. */
export function requireWebAssembly(): void {
  if (hasWebAssembly()) return;
  const message = 'WebAssembly is not available here, so the puzzle cannot be solved';
  throw new PosternError('cannot-solve', message);
}
