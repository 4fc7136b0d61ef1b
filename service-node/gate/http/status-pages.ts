/**
 * Pages that servers show to localhost alone. Behind tor every visitor connects from there, and could
 * read other visitors' requests and the host's real name.
 */

import type { IncomingMessage } from 'node:http';
import { pathOf } from '../../common/http/request.js';
import { decodeFully } from '../matching/escapes.js';
import { Asked, type Matcher } from '../matching/matcher.js';
import { AskedPath } from '../matching/path.js';
import { matchersOf, type Rule } from '../rules.js';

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

/** Whether some site could read the target as a status page, and no rule for the request names that. */
export function isHiddenStatusPage(rules: readonly Rule[], request: IncomingMessage): boolean {
  const { method = '', url: target = '', rawHeaders } = request;
  // HAProxy's usual address differs from a page about HAProxy only by its query.
  const path = pathOf(target.replace(/^\/haproxy\?stats.*/s, '/haproxy_stats'));
  if (!HINT.test(decodeFully(path))) return false;
  const readings = AskedPath.of(path)?.loose;
  if (readings === undefined) return true;
  const asked = new Asked(method, target, rawHeaders);
  const mayOpen = matchersOf(rules).filter(
    (it) => HINT.test(it.rule.path ?? '') && it.isForMethod(asked) && it.verdictOn(asked) === 'all',
  );
  return readings.some((reading) => {
    const [page] = STATUS_PAGE.exec(reading) ?? [];
    return page !== undefined && !mayOpen.some((it) => opens(it, page, reading));
  });
}

/** A rule for `/*` names no page. */
function opens({ rule, path }: Matcher<Rule>, page: string, reading: string): boolean {
  return Boolean(rule.path?.toLowerCase().startsWith(page) && path?.mayMatch(reading));
}
