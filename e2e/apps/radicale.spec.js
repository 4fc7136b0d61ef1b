// Radicale, unchanged, behind a gate with examples/radicale.toml. The client is vdirsyncer.

import { expect } from '@playwright/test';
import { substitute } from '../../dist/e2e/support/manual.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { PASSWORD, USER } from './account.js';
import { CURL, exampleFile, recipe, test } from './fixtures.js';
import { CALENDAR, startRadicale } from './radicale.js';

skipWithout(test, 'radicale', 'vdirsyncer', 'torsocks', 'curl');

const SETTINGS = exampleFile('radicale');
/** Radicale holds one of its eight connections for a second after a wrong password. */
const FLOOD = { path: CALENDAR, headers: { authorization: `Basic ${btoa('nobody:wrong')}` } };

const LOCAL_SIDE = `
[general]
status_path = "~/status"
[pair calendars]
a = "server"
b = "laptop"
collections = ["from a"]
[storage laptop]
type = "filesystem"
path = "~/calendars"
fileext = ".ics"
`;

function event(name) {
  const times = ['DTSTAMP:20270101T000000Z', 'DTSTART:20270401T090000Z'];
  const lines = ['BEGIN:VEVENT', `UID:${name}`, `SUMMARY:${name}`, ...times, 'END:VEVENT'];
  return ['BEGIN:VCALENDAR', 'VERSION:2.0', 'PRODID:test', ...lines, 'END:VCALENDAR'].join('\r\n');
}

/** A terminal with the manual's settings for vdirsyncer. `subdomain` ends in a dot, or is empty. */
async function client(stage, subdomain) {
  const server = substitute(recipe(/^\[storage /), { 'KEY.': subdomain, PASSWORD });
  const run = await stage.terminal({ VDIRSYNCER_CONFIG: 'config' });
  await run(`mkdir -p calendars/plans; echo '${LOCAL_SIDE}${server}' > config`);
  return run;
}

/** Finds the calendar from the root, and then carries one event each way. */
async function synchronize(site, run, when) {
  await site.dav('PUT', `${CALENDAR}/down-${when}.ics`, event(`down-${when}`));
  await run(`echo '${event(`up-${when}`)}' > calendars/plans/up-${when}.ics`);
  await run('torsocks vdirsyncer discover; torsocks vdirsyncer sync');
  expect(await site.dav('GET', CALENDAR)).toContain(`SUMMARY:up-${when}`);
  expect(await run('cat calendars/plans/*.ics')).toContain(`SUMMARY:down-${when}`);
}

test('a calendar is synchronized with a key, in a flood and in siege mode', async ({ stage }) => {
  const { site, gate } = await stage.open(startRadicale, SETTINGS);
  const withKey = await client(stage, `${await gate.run('access', 'add', 'laptop')}.`);
  const withoutKey = await client(stage, '');
  await synchronize(site, withoutKey, 'calm');

  await gate.flood(FLOOD);
  await gate.whileEngaged(async () => {
    expect(await gate.asMember(() => synchronize(site, withKey, 'flood'))).toBeGreaterThan(0);
  });

  await gate.switchToSiege();
  await synchronize(site, withKey, 'siege');
  await expect(withoutKey('torsocks vdirsyncer sync')).rejects.toThrow('503');
});

test('an event can be moved, though the key is in the name of its destination', async ({
  stage,
}) => {
  const { site, gate } = await stage.open(startRadicale, SETTINGS);
  const calendar = `http://${await gate.run('access', 'add', 'laptop')}.ADDRESS.onion:5232${CALENDAR}`;
  const run = await stage.terminal();
  await site.dav('PUT', `${CALENDAR}/old.ics`, event('moved'));

  await gate.switchToSiege();
  await run(`${CURL} --fail --user ${USER}:${PASSWORD} --request MOVE \
    --header 'Destination: ${calendar}/new.ics' ${calendar}/old.ics`);
  expect(await site.dav('GET', `${CALENDAR}/new.ics`)).toContain('SUMMARY:moved');
});
