/** What the calm days' site and its visitors agree on. */

/** How long each stream, upload and download lasts. */
export const TRANSFER_SECONDS = 22;
export const LONG_PAGE_SECONDS = 180;
/** Every response ends with this, so that one that is cut short shows. */
export const THE_END = 'the end';
