import pLimit from 'p-limit';
import { messageOf } from '../../sdk-ts/errors.js';
import { isTcbStatus } from '../../sdk-ts/net/directory-url.js';
import { TCB_STATUSES } from '../../sdk-ts/wire/enclave.js';
import { tell } from '../messages.js';
import { CAP_RANGE, loadSettings, PERIOD_RANGE } from '../settings.js';
import { element, preparePage, say, text } from '../ui/page.js';
import { parseDirectories, parseRelays } from './addresses.js';

const allSites = element<HTMLInputElement>('all-sites');
const cap = element<HTMLInputElement>('cap');
const directories = element<HTMLTextAreaElement>('directories');
const via = element<HTMLInputElement>('via');
const period = element<HTMLInputElement>('period');
const allowTcb = element<HTMLInputElement>('allow-tcb');
const root = element<HTMLInputElement>('attestation-root');
const mutex = pLimit(1);

async function show(): Promise<void> {
  const settings = await loadSettings();
  allSites.checked = settings.allSites;
  cap.value = String(settings.capSeconds);
  directories.value = settings.directories.join('\n');
  via.value = settings.via;
  period.value = String(settings.periodMinutes);
  allowTcb.value = settings.allowTcb.join(', ');
  root.value = settings.attestationRoot;
}

/** One mistyped option must not keep the visitor from changing the others. */
async function save(): Promise<void> {
  const settings = { ...(await loadSettings()), allSites: allSites.checked };
  const errors: string[] = [];
  if (cap.validity.valid) settings.capSeconds = cap.valueAsNumber;
  else errors.push(text('capInvalid', CAP_RANGE.min, CAP_RANGE.max));
  if (period.validity.valid) settings.periodMinutes = period.valueAsNumber;
  else errors.push(text('periodInvalid', PERIOD_RANGE.min, PERIOD_RANGE.max));
  const statuses = allowTcb.value.split(/[\s,]+/).filter((word) => word !== '');
  if (statuses.every(isTcbStatus)) settings.allowTcb = statuses;
  else errors.push(text('allowTcbInvalid', TCB_STATUSES.join(', ')));
  if (root.validity.valid) settings.attestationRoot = root.value.trim();
  else errors.push(text('attestationRootInvalid'));
  try {
    const typed = directories.value;
    settings.directories = await parseDirectories(typed);
    if (directories.value === typed) directories.value = settings.directories.join('\n');
  } catch (error) {
    errors.push(messageOf(error));
  }
  try {
    settings.via = await parseRelays(via.value);
  } catch (error) {
    errors.push(messageOf(error));
  }
  await tell({ kind: 'settings', settings });
  report(errors.join(' ') || text('saved'), errors.length > 0);
}

async function forgetEverything(): Promise<void> {
  await tell({ kind: 'forget-everything' });
  await show();
  report(text('forgotten'), false);
}

function report(words: string, isError: boolean): void {
  say('outcome', words);
  element('outcome').classList.toggle('notice', isError);
}

/** Clicking a button from a changed field starts two actions. They must run in that order. */
const queued = (action: () => Promise<void>) => () => mutex(action);

Object.assign(cap, CAP_RANGE);
Object.assign(period, PERIOD_RANGE);
for (const field of [allSites, cap, directories, via, period, allowTcb, root])
  field.onchange = queued(save);
element('save-directories').onclick = queued(save);
element('save-relays').onclick = queued(save);
element('forget-all').onclick = queued(forgetEverything);
element('open-lookup').onclick = () => browser.tabs.create({ url: 'lookup.html' });
void preparePage();
void show();
