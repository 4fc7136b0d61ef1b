/**
 * The frame by which a challenge page opens a link that came from elsewhere. Its sandbox gives it no
 * origin, so the browser treats the request as cross-site, as it did the first time. Its name is
 * the address to open.
 */

export const REOPEN_SCRIPT = 'top.location.replace(name)';
export const REOPEN_DOCUMENT = `<meta name="referrer" content="no-referrer"><script>${REOPEN_SCRIPT}</script>`;
export const REOPEN_SANDBOX = 'allow-scripts allow-top-navigation allow-downloads';
