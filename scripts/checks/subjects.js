import { join, sep } from 'node:path';
import { listFiles } from '../lib/files.js';
import { Failure } from '../lib/script.js';

/**
 * Playwright's filter for SUBJECT.spec.js and SUBJECT/ in `folder`, and for no longer name.
 * @param {string} folder
 * @param {string} subject
 */
export function subjectFilter(folder, subject) {
  const specs = listFiles(folder).filter((file) => file.endsWith('.spec.js'));
  const known = new Set(specs.map((file) => file.replace(/\.spec\.js$/, '').split(sep)[0]));
  if (!known.has(subject)) {
    throw new Failure(`unknown subject "${subject}"; there are: ${[...known].join(', ')}`, 2);
  }
  const literal = join(folder, subject).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return `^${literal}(\\.spec\\.js$|/)`;
}
