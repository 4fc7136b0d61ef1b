/** Sees passes come and go, whether the extension, the gate's page or a wait in line earned them. */

import { passIn } from '../../sdk-ts/wire/cookies.js';
import { HEADERS, PASS_COOKIE } from '../../sdk-ts/wire/names.js';
import { valuesOf } from '../own-requests.js';
import { notePass } from '../passes.js';
import { siteInScope } from './scope.js';

type Response = browser.webRequest._OnResponseStartedDetails & { redirectUrl?: string };

/** A gate has a browser keep the cookie for this long after the pass has lapsed. */
const KEPT_SECONDS = 7200;
const ENDINGS = ['pass-invalid', 'pass-expired', 'pass-used-up'];

export async function watchPass(response: Response): Promise<void> {
  const seconds = response.fromCache ? undefined : secondsOfPassIn(response);
  if (seconds === undefined) return;
  const site = siteInScope(response);
  if (site) await notePass(site, seconds);
}

/** Undefined if the response says nothing of the pass. */
function secondsOfPassIn({ responseHeaders = [], redirectUrl }: Response): number | undefined {
  const cookies = valuesOf(responseHeaders, 'set-cookie');
  const seconds = passIn(cookies)?.seconds;
  if (seconds !== undefined) return seconds > KEPT_SECONDS ? seconds - KEPT_SECONDS : seconds;
  // A refusal that is being retried may be older than the latest pass.
  const isRefused =
    redirectUrl === undefined &&
    valuesOf(responseHeaders, HEADERS.refusal).some((code) => ENDINGS.includes(code));
  return isRefused || cookies.some((it) => it.startsWith(`${PASS_COOKIE}=;`)) ? 0 : undefined;
}
