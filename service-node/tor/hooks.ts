/** What the patches in `tor-patches/` add to the control port, and whether a tor has it. */

import { ignoring } from '../common/errors.js';
import type { TorControl } from './control.js';
import { TorError } from './errors.js';

/** For `catch`: undefined if tor refused the command, and any other error is thrown again. */
export const unlessRefused = ignoring('tor_refused');

export function hasDescriptorHook(control: TorControl): Promise<boolean> {
  return lists(control, 'info/names', /^hs\/service\/descs\//m);
}

export function hasIntroductionHook(control: TorControl): Promise<boolean> {
  return lists(control, 'events/names', /\bHS_INTRO_RECV\b/);
}

/** A filter in front of the control port may refuse the question, and then hides the hook too. */
async function lists(control: TorControl, key: string, name: RegExp): Promise<boolean> {
  const lines = (await control.command(`GETINFO ${key}`).catch(unlessRefused)) ?? [];
  return lines.some(({ text, block }) => name.test(block ?? text));
}

/** An address as control commands and events spell it. */
export function bareAddress(address: string): string {
  const name = /^([a-z2-7]{56})(?:\.onion)?$/.exec(address)?.[1];
  if (name === undefined) throw new TorError('tor_bad_input', 'tor needs a v3 onion address');
  return name;
}

/** A service's descriptors for two adjacent periods. There are none until it has introduction points. */
export async function ownDescriptors(control: TorControl, address: string): Promise<string[]> {
  const texts = await control.getInfo(`hs/service/descs/${bareAddress(address)}`);
  return texts.split(/^(?=hs-descriptor )/m).filter((text) => text.trim() !== '');
}

/** Resolves to whether tor took it. It takes only one for the period that its consensus is in. */
export async function storeDescriptor(
  control: TorControl,
  address: string,
  text: string,
): Promise<boolean> {
  const stored = control.command(`HSSTORE ${bareAddress(address)}`, text);
  return (await stored.catch(unlessRefused)) !== undefined;
}
