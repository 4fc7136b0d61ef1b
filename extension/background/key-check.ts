/** The extension checks a site's keys by the same rules as the SDK. */
export * from '../../sdk-ts/lookup/key-check.js';
