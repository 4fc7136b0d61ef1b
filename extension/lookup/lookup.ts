/** The lookup page. It asks the directories itself, so nothing that is typed here leaves the page. */

import { hasCode } from '../../sdk-ts/errors.js';
import { parseClientKey } from '../../sdk-ts/onion/client-key.js';
import { loadOnion, parseAddress } from '../../sdk-ts/onion/module.js';
import { askDirectories } from '../directories.js';
import { loadSettings } from '../settings.js';
import { explain } from '../ui/mistakes.js';
import { element, preparePage, say } from '../ui/page.js';
import { phrase } from '../ui/phrase.js';
import { showResult } from './result-view.js';

const address = element<HTMLInputElement>('address');
const clientKey = element<HTMLInputElement>('client-key');
let current: AbortController | undefined;

async function lookUp(signal: AbortSignal): Promise<void> {
  const settings = await loadSettings();
  const name = parseAddress(await loadOnion(), address.value);
  const typedKey = clientKey.value.trim();
  const key = parseClientKey(typedKey);
  if (typedKey !== '' && key === undefined) return say('failure', phrase('clientKeyInvalid'));
  if (settings.directories.length === 0) return say('failure', phrase('nowhereToAsk'));

  let secondsLeft = settings.capSeconds;
  const charge = (seconds: number): number => {
    say('activity', phrase('lookupSolving'));
    secondsLeft -= seconds;
    return secondsLeft;
  };
  const result = await askDirectories(name, settings, { charge, signal, clientKey: key });
  signal.throwIfAborted();
  showResult(result, { hadClientKey: key !== undefined, usedRelays: settings.via !== '' });
}

async function start(): Promise<void> {
  current?.abort();
  current = new AbortController();
  const { signal } = current;
  element('result').hidden = element('failure').hidden = true;
  element('work').hidden = false;
  say('activity', phrase('lookupAsking'));
  try {
    await lookUp(signal);
  } catch (error) {
    const key = hasCode(error, 'invalid-address') ? 'addressInvalid' : 'lookupFailed';
    if (!signal.aborted) say('failure', phrase(key), ...explain(error));
  }
  if (!signal.aborted) element('work').hidden = true;
}

async function showWhetherChosen(): Promise<void> {
  element('no-directory').hidden = (await loadSettings()).directories.length > 0;
}

element('form').onsubmit = (event) => {
  event.preventDefault();
  void start();
};
element('cancel').onclick = () => {
  current?.abort();
  element('work').hidden = true;
  address.focus();
};
element('options').onclick = () => browser.runtime.openOptionsPage();
browser.storage.local.onChanged.addListener(showWhetherChosen);
void Promise.all([preparePage(), showWhetherChosen()]).then(() => address.focus());
