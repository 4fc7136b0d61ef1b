/** Tests what is around a gate, whether or not it runs, and changes nothing. */

import { messageOf } from '../../../sdk-ts/errors.js';
import { withoutTightening } from '../../common/secret-file.js';
import { checkAdmission } from './admission.js';
import { checkCertificate } from './certificate.js';
import { checkData, checkPublishing, checkSecrets } from './files.js';
import { checkAdmin, checkListen } from './listeners.js';
import { checkName } from './name.js';
import type { Finding, Plan } from './plan.js';
import { checkSite } from './site.js';
import { checkStore } from './store.js';
import { checkTor, checkTorrc } from './tor.js';

const CHECKS: Record<string, (plan: Plan) => Promise<Finding[]>> = {
  admission: checkAdmission,
  data: checkData,
  secret: checkSecrets,
  store: checkStore,
  name: checkName,
  site: checkSite,
  listen: checkListen,
  tls: checkCertificate,
  admin: checkAdmin,
  publish: checkPublishing,
  torrc: checkTorrc,
  tor: checkTor,
};

export async function* checkUp(plan: Plan): AsyncGenerator<Finding & { subject: string }> {
  for (const [subject, check] of Object.entries(CHECKS)) {
    const findings = await withoutTightening(() => check(plan)).catch(
      (error: unknown): Finding[] => [{ level: 'fail', text: messageOf(error) }],
    );
    for (const finding of findings) yield { subject, ...finding };
  }
}
