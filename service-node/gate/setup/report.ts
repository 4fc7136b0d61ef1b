/** What setup tells the operator before it acts, and after. */

import { formatEndpoint } from '../../common/http/endpoint.js';
import { logFileOf } from './gate-service.js';
import { FIRST_GATE, placesOf, USER } from './layout.js';
import type { Plan } from './plan.js';
import type { SetupRecord } from './record.js';
import type { SitePlan } from './site-plan.js';

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

export function planLines(plan: Plan): string[] {
  const { tor, sites, isSandboxed, temporary, visit, makesUser } = plan;
  const steps = [
    ...(makesUser ? [`Make the system user ${USER}.`] : []),
    isSandboxed
      ? 'Restart tor, which cannot reload in its sandbox. That cuts all of its connections.'
      : 'Reload tor, and end the connections that go straight to the site.',
    ...(temporary.length > 0
      ? [`Meanwhile open a local port of tor, by lines in ${tor.torrc}.`]
      : []),
    visit
      ? 'Visit the address through Tor, and roll back if that fails.'
      : 'Make no visit through Tor.',
  ];
  return [...sites.flatMap((site) => [...siteLines(site, plan), '']), 'Then:', ...indented(steps)];
}

function siteLines(site: SitePlan, { files }: Plan): string[] {
  const { address, keys, gate, launch, roles } = site;
  const written = site.files.flatMap(({ path, text }) => {
    const settings = path.endsWith('.toml') ? (text.match(/^\w.*/gm) ?? []) : [];
    return [`Write ${path}${settings.length > 0 ? ':' : ''}`, ...indented(settings)];
  });
  const edited = [...site.edits].flatMap(([path, { remove, add }]) => {
    const old = files.get(path)?.toString().split(/\r?\n/) ?? [];
    const gone = remove.flatMap(({ first, last }) => old.slice(first, last + 1));
    return [
      `Edit ${path}:`,
      ...indented(gone.map((line) => `- ${line.replaceAll('\t', ' ').trim()}`)),
      ...indented(add.flatMap(({ lines }) => lines.map((line) => `+ ${line}`))),
    ];
  });
  const starting = launch?.units.length
    ? `Enable and start ${launch.units.join(' and ')}.`
    : `Start the gate ${gate} as the user ${USER}.`;
  const cut = 'Sessions on those ports may be cut once. If yours is, setup goes on by itself.';
  return [
    `To put a gate before ${address} (${keys}):`,
    ...indented([...written, ...(launch ? [starting] : []), ...edited, ...site.notes]),
    ...indented(roles.others.length > 0 ? [cut] : []),
  ];
}

export function skippedLines({ skipped }: Plan): string[] {
  return skipped.flatMap(({ keys, reason, kind, notes }) => [
    `${kind === 'fault' ? 'Cannot protect' : 'Leaving'} ${keys}: ${reason}.`,
    ...indented(notes),
  ]);
}

/** `silent` are those whose site did not answer. */
export function doneLines({ sites, visit }: Plan, silent: SitePlan[]): string[] {
  return sites.flatMap((site) => {
    const { address, gate, launch, roles, notes } = site;
    const proof = visit ? 'A visit through Tor reached it.' : 'No visit through Tor was made.';
    const down = `The site at ${formatEndpoint(roles.site)} is not answering well. If it does not recover, restart it.`;
    const unmanaged = [
      'There is no systemd here, so nothing will start the gate at boot or after a crash.',
      `Run postern setup again then. The gate's log is ${logFileOf(gate)}.`,
    ];
    return [
      '',
      `http://${address} is now behind the gate. ${proof}`,
      ...(silent.includes(site) ? [down] : []),
      ...notes.filter((note) => note.startsWith('WARNING')),
      ...(launch?.units.length === 0 ? unmanaged : []),
      ...nextCommands(gate),
    ];
  });
}

export function nextCommands(gate: string): string[] {
  const flag = gate === FIRST_GATE ? '' : ` --config ${placesOf(gate).settings}`;
  const commands = [
    [`postern status${flag}`, 'shows what the gate is doing'],
    [`postern mode siege${flag}`, 'challenges every visitor, from now on'],
    [`postern mode auto${flag}`, 'challenges only while the site is full (the default)'],
    ['postern setup --undo', 'takes the gate out again'],
  ] as const;
  const width = Math.max(...commands.map(([command]) => command.length));
  return ['', ...indented(commands.map(([command, use]) => `${command.padEnd(width)}   ${use}`))];
}

export function undoLines(records: SetupRecord[]): string[] {
  return records.flatMap(({ address, keys, gate, edited, launch, files }) => [
    `To take the gate away from ${address} (${keys}):`,
    ...indented([
      `Take setup's lines out of ${edited.join(' and ')}, and reload tor.`,
      ...(launch ? [`Stop the gate ${gate}. Its data and its user stay.`] : []),
      ...files.map(({ path }) => `Remove ${path}, unless you have changed it.`),
    ]),
  ]);
}
