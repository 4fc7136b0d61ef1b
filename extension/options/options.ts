import { isTcbStatus } from '../../sdk-ts/net/directory-url.js';
import { TCB_STATUSES } from '../../sdk-ts/wire/enclave.js';
import { tell } from '../messages.js';
import { CAP_RANGE, DEFAULT_SETTINGS, loadSettings, PERIOD_RANGE } from '../settings.js';
import { explain } from '../ui/mistakes.js';
import { element, inTurn, preparePage, say } from '../ui/page.js';
import { type Phrase, phrase } from '../ui/phrase.js';
import { parseDirectories, parseRelays } from './addresses.js';

const allSites = element<HTMLInputElement>('all-sites');
const cap = element<HTMLInputElement>('cap');
const directories = element<HTMLTextAreaElement>('directories');
const via = element<HTMLInputElement>('via');
const period = element<HTMLInputElement>('period');
const allowTcb = element<HTMLInputElement>('allow-tcb');
const root = element<HTMLInputElement>('attestation-root');

async function show(): Promise<void> {
  const settings = await loadSettings();
  allSites.checked = settings.allSites;
  cap.value = String(settings.capSeconds);
  directories.value = settings.directories.join('\n');
  via.value = settings.via;
  period.value = String(settings.periodMinutes);
  allowTcb.value = settings.allowTcb.join(', ');
  root.value = settings.attestationRoot;
  // An option that is in force is not hidden away.
  element<HTMLDetailsElement>('advanced').open ||=
    settings.periodMinutes !== DEFAULT_SETTINGS.periodMinutes ||
    [directories, via, allowTcb, root].some(({ value }) => value !== '');
}

/** One mistyped option must not keep the visitor from changing the others. */
async function save(): Promise<void> {
  const settings = { ...(await loadSettings()), allSites: allSites.checked };
  const errors: Phrase[] = [];
  if (cap.validity.valid) settings.capSeconds = cap.valueAsNumber;
  else errors.push(phrase('capInvalid', CAP_RANGE));
  if (period.validity.valid) settings.periodMinutes = period.valueAsNumber;
  else errors.push(phrase('periodInvalid', PERIOD_RANGE));
  const statuses = allowTcb.value.split(/[\s,]+/).filter((word) => word !== '');
  if (statuses.every(isTcbStatus)) settings.allowTcb = statuses;
  else errors.push(phrase('allowTcbInvalid', { states: TCB_STATUSES.join(', ') }));
  if (root.validity.valid) settings.attestationRoot = root.value.trim();
  else errors.push(phrase('attestationRootInvalid'));
  try {
    const typed = directories.value;
    settings.directories = await parseDirectories(typed);
    if (directories.value === typed) directories.value = settings.directories.join('\n');
  } catch (error) {
    errors.push(...explain(error));
  }
  try {
    settings.via = await parseRelays(via.value);
  } catch (error) {
    errors.push(...explain(error));
  }
  await tell({ kind: 'settings', settings });
  report(errors.length > 0 ? errors : [phrase('saved')], errors.length > 0);
}

async function forgetEverything(): Promise<void> {
  await tell({ kind: 'forget-everything' });
  await show();
  report([phrase('forgotten')], false);
}

function report(words: Phrase[], isError: boolean): void {
  say('outcome', ...words);
  element('outcome').classList.toggle('notice', isError);
}

/** Clicking a button from a changed field starts two actions. They must run in that order. */
const queued = (action: () => Promise<void>) => () => inTurn(action);

Object.assign(cap, CAP_RANGE);
Object.assign(period, PERIOD_RANGE);
for (const field of [allSites, cap, directories, via, period, allowTcb, root])
  field.onchange = queued(save);
element('save-directories').onclick = queued(save);
element('save-relays').onclick = queued(save);
element('forget-all').onclick = queued(forgetEverything);
element('open-lookup').onclick = () => browser.tabs.create({ url: 'lookup.html' });
void preparePage().then(show);
