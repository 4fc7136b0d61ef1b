/** Settings that are valid, and let a flood in as easily as a visitor. */

import type { Rule } from '../rules.js';
import { type Finding, type Plan, warn } from './plan.js';

const EVERY_PATH = ['*', '/*', '*/*'];
const UNLESS = 'Unless that is meant,';

export async function checkAdmission({ mode, price, rules = [] }: Plan): Promise<Finding[]> {
  const findings: Finding[] = [];
  if (mode === 'open') {
    const text = 'in open mode the gate is a plain proxy, and stops no flood';
    findings.push(warn(text, `${UNLESS} set --mode to auto`));
  }
  if (price === 0) {
    const text = 'at price 0 a flood gets its tokens for nothing';
    findings.push(warn(text, `${UNLESS} drop --price`));
  }
  const index = rules.findIndex(exemptsAll);
  if (index >= 0) {
    const hasRival = rules.slice(0, index).some(({ token }) => token !== 'exempt');
    const paths = hasRival ? 'every path that no earlier rule matches' : 'every path';
    const text = `rule ${index + 1} exempts ${paths}, so a flood there is never challenged`;
    findings.push(warn(text, `${UNLESS} narrow its path`));
  }
  return findings;
}

function exemptsAll({ token, path = '*', host = '*', methods, query, header }: Rule): boolean {
  if (token !== 'exempt' || methods !== undefined) return false;
  const hasPatterns = [query, header].some((it) => Object.keys(it ?? {}).length > 0);
  return !hasPatterns && /^\*+$/.test(host) && EVERY_PATH.includes(path.replace(/\*+/g, '*'));
}
