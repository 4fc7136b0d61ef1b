/** The options. They name no site, and reach the disk only when the visitor changes one. */

export interface Settings {
  /** Answer every onion site without being asked. */
  allSites: boolean;
  /** How long the extension may work for one site in an hour before it asks. */
  capSeconds: number;
}

export const DEFAULT_SETTINGS: Settings = { allSites: false, capSeconds: 60 };
export const CAP_RANGE = { min: 1, max: 3600 };

export const ONION_SITES = '*://*.onion/*';

export async function loadSettings(): Promise<Settings> {
  const { settings } = await browser.storage.local.get('settings');
  return { ...DEFAULT_SETTINGS, ...settings };
}

export function saveSettings(settings: Settings): Promise<void> {
  return browser.storage.local.set({ settings });
}
