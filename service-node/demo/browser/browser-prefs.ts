/** Makes stock Firefox behave like Tor Browser, as far as prefs can. It is no substitute for it. */

export const LEVELS = ['standard', 'safer', 'safest'] as const;
export type Level = (typeof LEVELS)[number];

type Prefs = Record<string, string | number | boolean>;

const LIKE_TOR_BROWSER: Prefs = {
  'browser.privatebrowsing.autostart': true,
  'browser.cache.disk.enable': false,
  'privacy.resistFingerprinting': true,
  'privacy.firstparty.isolate': true,
  'dom.securecontext.allowlist_onions': true,
  // Otherwise Firefox asks for the images of an http onion page over https.
  'security.mixed_content.upgrade_display_content': false,
};

/** The private network has no exit, so whatever else Firefox asks for goes nowhere. */
const ONLY_THROUGH_TOR: Prefs = {
  'network.proxy.type': 1,
  'network.proxy.socks': '127.0.0.1',
  'network.proxy.socks_remote_dns': true,
  'network.proxy.socks5_remote_dns': true,
  'network.proxy.allow_hijacking_localhost': true,
  'network.proxy.allow_bypass': false,
  'network.proxy.failover_direct': false,
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.http.http3.enable': false,
  'media.peerconnection.enabled': false,
};

const NO_CALLING_HOME: Prefs = {
  'app.normandy.enabled': false,
  'app.update.auto': false,
  'browser.region.network.url': '',
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'datareporting.usage.uploadEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.getAddons.cache.enabled': false,
  'extensions.update.enabled': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
};

const NO_FIRST_RUN: Prefs = {
  'browser.aboutwelcome.enabled': false,
  'browser.preonboarding.enabled': false,
  'browser.shell.checkDefaultBrowser': false,
  'browser.startup.homepage_override.mstone': 'ignore',
  'browser.startup.page': 0,
  'termsofuse.bypassNotification': true,
  // Remote control would otherwise switch to prefs for test robots, some of which lower defences.
  'remote.prefs.recommended': false,
};

/** Keeps `storage.local` in a JSON file, where the demo can put the extension's options. */
const PRESET_EXTENSION: Prefs = { 'extensions.webextensions.ExtensionStorageIDB.enabled': false };

const SAFER: Prefs = {
  'javascript.options.ion': false,
  'javascript.options.baselinejit': false,
  'javascript.options.native_regexp': false,
  'javascript.options.wasm': false,
  'mathml.disabled': true,
};

/** Tor Browser has NoScript take WebAssembly and script from pages. Here prefs do. */
const BY_LEVEL: Record<Level, Prefs> = {
  standard: {},
  safer: SAFER,
  safest: { ...SAFER, 'javascript.enabled': false, 'svg.disabled': true },
};

/** The text of a profile's `user.js`. */
export function prefsFile(level: Level, socksPort: number): string {
  const prefs: Prefs = {
    ...LIKE_TOR_BROWSER,
    ...ONLY_THROUGH_TOR,
    ...NO_CALLING_HOME,
    ...NO_FIRST_RUN,
    ...PRESET_EXTENSION,
    ...BY_LEVEL[level],
    'network.proxy.socks_port': socksPort,
  };
  return Object.entries(prefs)
    .map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`)
    .join('');
}
