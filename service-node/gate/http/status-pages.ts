/**
 * Pages that servers show to localhost alone. Behind tor every visitor connects from there, and could
 * read other visitors' requests and the host's real name.
 */

import type { IncomingMessage } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import { pathOf } from '../../common/http/request.js';
import {
  DECODINGS,
  isForMethod,
  MAX_READ_PATH,
  matches,
  type Rule,
  readingsOfPath,
} from '../rules.js';

/** Of Apache, nginx, PHP-FPM, lighttpd, HAProxy, Spring Boot and Go, with all that is below them. */
const NAMES = [
  'server-status',
  'server-info',
  'balancer-manager',
  'md-status',
  'ldap-status',
  'perl-status',
  'jk-?status',
  'nginx[_-]status',
  'stub_status',
  'basic_status',
  '(?:php-)?fpm[_-]status',
  'php[_-]status',
  'server-config',
  'server-statistics',
  'haproxy[_-]stats',
  'actuator',
  'debug/pprof',
  'debug/vars',
].join('|');

const STATUS_PAGE = new RegExp(`^/(?:${NAMES})(?=/|$)`);
const HINT = new RegExp(NAMES.replaceAll('debug/', ''), 'i');

/** Whether some site could read the target as a status page, and no rule for the method names that. */
export function isHiddenStatusPage(rules: readonly Rule[], request: IncomingMessage): boolean {
  const { method = '', url: target = '' } = request;
  // HAProxy's usual address differs from a page about HAProxy only by its query.
  const path = pathOf(target.replace(/^\/haproxy\?stats.*/s, '/haproxy_stats'));
  if (!HINT.test(decoded(path))) return false;
  if (path.length > MAX_READ_PATH) return true;
  return readingsOfPath(path).some((reading) => {
    const [page] = STATUS_PAGE.exec(reading) ?? [];
    return page !== undefined && !rules.some((rule) => opens(rule, page, method, reading));
  });
}

/** A rule for `/*` names no page. */
function opens(rule: Rule, page: string, method: string, reading: string): boolean {
  const named = rule.path.toLowerCase();
  const covers = matches(named, reading) || matches(named, `${reading}/`);
  return named.startsWith(page) && covers && isForMethod(rule, method);
}

/** Enough to find a name, at little cost to the paths that have none. */
function decoded(path: string): string {
  let text = path;
  for (let round = 0; round < DECODINGS && text.includes('%'); round++) text = percentDecode(text);
  return text;
}
