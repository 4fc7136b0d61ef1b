export const QUOTE_SECONDS = 300;

/** Longer work could not be delivered before its quote expires. */
export const MAX_WORK_SECONDS = QUOTE_SECONDS - 20;
