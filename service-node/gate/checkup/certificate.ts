/** Whether browsers would take the certificate that the gate shows on port 443. */

import type { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { utcMinute } from '../../../sdk-ts/common/text.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { systemClock } from '../../common/clock.js';
import { readChain, readKey } from '../../common/http/tls.js';
import { hostOf, nameVisited } from './name.js';
import { type Finding, fail, ok, type Plan, skip, warn } from './plan.js';

const WARNING_SECONDS = 14 * 86_400;
const RENEW = 'Renew it, and send the gate SIGHUP';

export async function checkCertificate(plan: Plan): Promise<Finding[]> {
  const { tlsCert, tlsKey } = plan;
  if (tlsCert === undefined || tlsKey === undefined) return [];
  const { leaf, chain } = await readChain(tlsCert);
  const key = await readKey(tlsKey);
  if (!leaf.checkPrivateKey(key)) {
    const fix =
      "Give the key that it was made for, and put the site's certificate before its chain";
    return [fail(`${tlsKey} is not the key of the first certificate in ${tlsCert}`, fix)];
  }
  try {
    createSecureContext({ cert: chain, key: key.export({ type: 'pkcs8', format: 'pem' }) });
  } catch (error) {
    return [fail(`TLS refuses ${tlsCert}: ${messageOf(error)}`, 'Get another certificate')];
  }
  return [judgeDates(tlsCert, leaf), judgeName(tlsCert, leaf, hostOf(await nameVisited(plan)))];
}

function judgeDates(path: string, { validFrom, validTo }: X509Certificate): Finding {
  const [from, until, now] = [secondsAt(validFrom), secondsAt(validTo), systemClock()];
  if (now < from) return fail(`${path} is not valid before ${utcMinute(from)}`, 'Check the clock');
  if (now > until) return fail(`${path} expired at ${utcMinute(until)}`, RENEW);
  const text = `${path} matches its key, and is valid until ${utcMinute(until)}`;
  // Some authorities give certificates for six days, which are not old on their first.
  return until - now < Math.min(WARNING_SECONDS, (until - from) / 3) ? warn(text, RENEW) : ok(text);
}

const secondsAt = (date: string): number => Date.parse(date) / 1000;

function judgeName(path: string, leaf: X509Certificate, name: string | undefined): Finding {
  const names = leaf.subjectAltName;
  if (names === undefined) {
    const fix = `Get one with subjectAltName=DNS:${name ?? 'NAME.onion'}`;
    return fail(`${path} has no subjectAltName, and browsers look for a name only there`, fix);
  }
  if (name === undefined) return skip(`${path} is for ${names}: give --site to compare that`);
  if (leaf.checkHost(name, { subject: 'never' })) return ok(`${path} names ${name}`);
  // Subdomains of an onion address are one site, which may be served only under those.
  const isForSubdomains = names
    .toLowerCase()
    .split(', ')
    .some((it) => it.endsWith(`.${name}`));
  const level = isForSubdomains && name.endsWith('.onion') ? warn : fail;
  return level(`${path} is for ${names}, and not for ${name} itself`, 'Get one that names it');
}
