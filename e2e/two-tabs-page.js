// What each tab of two-tabs.spec.js runs. It uses the wallet itself, which is far quicker than earning.

import { Postern, pageStorage } from '#sdk/index.js';
import { Wallet } from '#sdk/wallet/wallet.js';
import { storageFrom } from '#sdk/wallet/web-storage.js';

// An insecure origin has none.
Object.defineProperty(navigator, 'locks', { value: undefined });

const STORAGES = {
  localStorage,
  sessionStorage,
  pageStorage: pageStorage(),
  wrapper: {
    get: async (key) => localStorage.getItem(`mine ${key}`),
    set: async (key, value) => localStorage.setItem(`mine ${key}`, value),
  },
};

let now = 0;
/** Minutes pass at each use, so that the limit on spending never applies. */
const walletIn = (kind) => new Wallet('site.test', storageFrom(STORAGES[kind]), () => (now += 600));

export async function add(kind, name, count) {
  const tokens = Array.from({ length: count }, (_, at) => `${name} ${at}`);
  for (const token of tokens) {
    await walletIn(kind).add({ key: 'key', keyClass: 'work', notAfter: 4e9, tokens: [token] });
  }
  return tokens;
}

export async function take(kind, _name, count) {
  const tokens = [];
  for (let round = 0; round < count; round++) tokens.push(await walletIn(kind).take(['key']));
  return tokens.filter(Boolean);
}

export function balance(kind, site) {
  return new Postern({ origin: `http://${site}`, storage: STORAGES[kind] }).balance();
}
