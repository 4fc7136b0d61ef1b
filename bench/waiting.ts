/** How long a visitor with no extension waits in a flood at 50 times what the site serves. */

import { launchFirefox } from '../e2e/support/firefox.js';
import { ONION } from '../e2e/support/servers.js';
import { imagesShown, startFloodedSite, waitToEnter } from '../e2e/waiting/flooded-site.js';
import { IMAGES } from '../e2e/waiting/small-site.js';
import { median, type Result } from './measure.js';

const FLOOD_PER_SECOND = 5000;
const MOST_SECONDS_A_VISIT = 60;
const LEVELS = [
  ['safer', 'Safer'],
  ['safest', 'Safest'],
] as const;

export async function* waiting(visits = 10): AsyncGenerator<Result> {
  for (const [level, name] of LEVELS) {
    const seconds = (visits + 1) * MOST_SECONDS_A_VISIT;
    const site = await startFloodedSite({ perSecond: FLOOD_PER_SECOND, seconds });
    const [began, before] = [performance.now(), site.floodRequests()];
    const waits: number[] = [];
    let images = 0;
    try {
      while (waits.length < visits) {
        const { page, close } = await launchFirefox({ level, socksPort: site.socksPort });
        try {
          waits.push(await waitToEnter(page, `http://${ONION}/`));
          images += await imagesShown(page);
        } finally {
          await close();
        }
      }
    } finally {
      await site.close();
    }
    const rate = (1000 * (site.floodRequests() - before)) / (performance.now() - began);
    yield {
      name: `Wait at ${name} in a flood of ${Math.round(rate)} requests a second, ${visits} visits`,
      ours: `median ${median(waits).toFixed(1)} s, longest ${Math.max(...waits).toFixed(1)} s`,
      peer: '',
      outcome: '',
      target: { text: `all ${IMAGES} images of each visit`, met: images === visits * IMAGES },
    };
  }
}
