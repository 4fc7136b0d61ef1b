/**
 * When each site's pass lapses, for the popup to show. The cookie itself is the browser's, and
 * reading it would take another permission. The notes are in memory, and hold no cookie's value.
 */

import pLimit from 'p-limit';

/** A site, and the Unix seconds at which its pass lapses unless it is used. */
type Note = [site: string, until: number];

/** Any onion site can set a cookie. */
const MAX_NOTES = 100;
const mutex = pLimit(1);

async function liveNotes(): Promise<Note[]> {
  const { passes = [] }: { passes?: Note[] } = await browser.storage.session.get('passes');
  return passes.filter(([, until]) => until > Date.now() / 1000);
}

export async function passUntil(site: string): Promise<number | undefined> {
  return new Map(await liveNotes()).get(site);
}

/** With 0 `seconds`, the pass has ended. */
export function notePass(site: string, seconds: number): Promise<void> {
  return mutex(async () => {
    const passes = (await liveNotes()).filter(([name]) => name !== site);
    if (seconds > 0) passes.push([site, Math.floor(Date.now() / 1000) + seconds]);
    await browser.storage.session.set({ passes: passes.slice(-MAX_NOTES) });
  });
}
