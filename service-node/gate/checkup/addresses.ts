/** Whether visitors of an onion service ask for the name that the gate serves. */

import { accessSync, constants } from 'node:fs';
import { messageOf } from '../../../sdk-ts/errors.js';
import { frontsFileIn, frontsIn, ownAddressIn } from '../../tor/service-folder.js';
import { BACKEND_LINE } from '../../tor/service-lines.js';
import type { Service } from '../../tor/torrc-reader.js';
import { type Finding, fail, skip } from './plan.js';

/** `names` are the onion addresses that the gate serves, unless it serves any. */
export async function judgeAddress(service: Service, names?: string[]): Promise<Finding[]> {
  try {
    const [own, fronts] = [await ownAddressIn(service.keys), await frontsIn(service.keys)];
    const fault = judgeBackend(service, own, fronts);
    if (fault) return [fault];
    const addresses = service.isBackend ? fronts : own === undefined ? [] : [own];
    return addresses
      .filter((address) => names && !names.includes(address))
      .map((address) => misnamed(service, address, names?.[0], own));
  } catch (error) {
    return [{ level: 'fail', text: messageOf(error) }];
  }
}

function judgeBackend(
  { keys, isBackend }: Service,
  own: string | undefined,
  fronts: string[],
): Finding | undefined {
  const [file, [front]] = [frontsFileIn(keys), fronts];
  if (!isBackend) {
    if (front === undefined) return undefined;
    const text = `${file} names the front ${front}, but tor turns that address's visitors away`;
    return fail(text, `Add "${BACKEND_LINE}" to the service's lines, or remove the file`);
  }
  if (own !== undefined && fronts.includes(own)) {
    const text = `${keys} has the key of its own front, so tor and Onionbalance both publish ${own}`;
    return fail(text, 'Give the backend a new folder, and leave that key to Onionbalance');
  }
  if (front !== undefined) return undefined;
  if (!canLookInto(keys)) return skip(`cannot look into ${keys} for the front that it serves`);
  return missingFronts(keys);
}

export function missingFronts(keys: string): Finding {
  const text = `${frontsFileIn(keys)} is missing, and no Onionbalance backend starts without it`;
  return fail(text, 'Write "MasterOnionAddress FRONT.onion" in it');
}

function misnamed({ keys }: Service, address: string, name?: string, own?: string): Finding {
  const backend = name === own ? ', which is only the address of this Onionbalance backend' : '';
  const serves = name === undefined ? 'no onion address there' : `only ${name}${backend}`;
  const text = `visitors of ${keys} ask for ${address} and get 421: the gate serves ${serves}`;
  return fail(text, 'Let --site, and any --signers or --onion-keys, be for that address');
}

export function canLookInto(folder: string): boolean {
  try {
    accessSync(folder, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
