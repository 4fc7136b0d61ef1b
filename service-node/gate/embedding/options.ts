/** The options of `createGate`, which are some of the gate's settings. */

import { invalid, messageOf } from '../../../sdk-ts/errors.js';
import type { Log } from '../../common/log.js';
import { type Fields, Table } from '../../common/settings-file.js';
import type { Rule } from '../rules.js';
import { checkPrices } from '../settings/checks.js';
import { PAGE_FIELDS, type PageSettings, readPage } from '../settings/page-table.js';
import { RULE_FIELDS, readRule } from '../settings/rule-table.js';
import { type GivenSettings, SETTINGS } from '../settings/schema.js';

const EMBEDDED = [
  ...(['data', 'secretFile', 'store', 'site', 'trustForwarded', 'mode', 'maxInFlight'] as const),
  ...(['price', 'priceFloor', 'priceCeiling', 'memberTokens'] as const),
  ...(['passSeconds', 'passRequests', 'passConcurrency'] as const),
];
const OTHERS = ['rules', 'page', 'log'];
const FIELDS: Fields = Object.fromEntries(EMBEDDED.map((name) => [name, SETTINGS[name]]));

/** Each but `log` means what the `postern gate` setting of that name does. */
export type GateOptions = {
  [It in (typeof EMBEDDED)[number] | 'rules']?: GivenSettings[It] | undefined;
} & {
  /** A folder for the secret and the spent tokens. It is made if missing. */
  data: string;
  /** Takes a line for the operator. By default they go to standard error. */
  log?: Log | undefined;
  /** What `[page]` holds. The logo is a file's path. */
  page?: { [It in keyof PageSettings]?: string | undefined } | undefined;
};

type CheckedOptions = Omit<GateOptions, 'page'> & { page: PageSettings | undefined };

/** A checked copy. */
export function checkOptions(given: GateOptions): CheckedOptions {
  try {
    if (!isObject(given)) throw new Error('the options must be an object');
    const { log, rules = [], page } = given;
    const table = Table.of(given, EMBEDDED);
    for (const name of OTHERS) table.delete(name);
    const settings = table.read(FIELDS, '.', OTHERS);
    for (const [name, { value }] of table) {
      const type = typeof settings[name];
      if (typeof value !== type) throw new Error(`${name} must be a ${type}`);
    }
    if (typeof settings.data !== 'string') throw new Error('data is required');
    if (log !== undefined && typeof log !== 'function') throw new Error('log must be a function');
    if (!Array.isArray(rules) || !rules.every(isObject))
      throw new Error('rules must be a list of objects');
    if (page !== undefined && !isObject(page)) throw new Error('page must be an object');
    checkPrices(settings, String);
    const tables = { rules: rules.map(checkRule), page: page && checkPage(page) };
    return { ...settings, data: settings.data, log, ...tables };
  } catch (error) {
    throw invalid(`createGate: ${messageOf(error)}`);
  }
}

function checkRule(rule: object, index: number): Rule {
  try {
    return readRule(Table.of(rule, Object.keys(RULE_FIELDS)));
  } catch (error) {
    throw new Error(`rules.${index}: ${messageOf(error)}`);
  }
}

function checkPage(page: object): PageSettings {
  try {
    return readPage(Table.of(page, Object.keys(PAGE_FIELDS)), '.');
  } catch (error) {
    throw new Error(`page: ${messageOf(error)}`);
  }
}

const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null;
