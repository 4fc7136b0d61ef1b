import { tell } from '../messages.js';
import { CAP_RANGE, loadSettings } from '../settings.js';
import { element, preparePage, say, text } from '../ui/page.js';

const allSites = element<HTMLInputElement>('all-sites');
const cap = element<HTMLInputElement>('cap');

async function show(): Promise<void> {
  const settings = await loadSettings();
  allSites.checked = settings.allSites;
  cap.value = String(settings.capSeconds);
}

async function save(): Promise<void> {
  // A mistyped cap must not keep the visitor from switching the other option off.
  const capSeconds = cap.validity.valid ? cap.valueAsNumber : (await loadSettings()).capSeconds;
  await tell({ kind: 'settings', settings: { allSites: allSites.checked, capSeconds } });
  say(
    'outcome',
    cap.validity.valid ? text('saved') : text('capInvalid', CAP_RANGE.min, CAP_RANGE.max),
  );
}

async function forgetEverything(): Promise<void> {
  await tell({ kind: 'forget-everything' });
  await show();
  say('outcome', text('forgotten'));
}

Object.assign(cap, CAP_RANGE);
allSites.onchange = cap.onchange = save;
element('forget-all').onclick = forgetEverything;
void preparePage();
void show();
