/** How long a client keeps a token, whatever the site says. A marked token marks for that long. */

const DAY = 86_400;
/** For clocks that differ. */
const SLACK_SECONDS = 3600;

/** What a gate gives by default: the rest of the key's own term, and the next. */
export function maxTokenSeconds(keyClass: string): number {
  return (keyClass === 'member' ? 60 : 2) * DAY + SLACK_SECONDS;
}
