import { readFile } from 'node:fs/promises';
import { unescape as percentDecode } from 'node:querystring';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { type Command, InvalidArgumentError } from 'commander';
import { escapeControls } from '../../sdk-ts/common/text.js';
import { Postern } from '../../sdk-ts/index.js';
import { httpUrl, mustBe } from '../common/values.js';
import { type SiteFlags, siteOptions, withKeyCheckFlags, withRouteFlags } from './options.js';
import { print, reportWork } from './terminal.js';

type Header = [name: string, value: string];

interface Flags extends SiteFlags {
  request?: string;
  header?: Header[];
  data?: string;
  include?: boolean;
  location?: boolean;
}

/** Node's `fetch`, or the SDK, would replace these or fail on them. */
const UNSENDABLE =
  /^(host|expect|connection|keep-alive|upgrade|transfer-encoding|content-length|sec-fetch-mode|postern-token)$/i;

export function addFetchCommand(program: Command): void {
  withRouteFlags(withKeyCheckFlags(program.command('fetch')), 'earn a token')
    .description('get a URL like curl, earning and spending a token if asked')
    .argument('<url>', 'what to get', httpUrl)
    .option('-X, --request <method>', 'the method (default: GET, or POST with --data)')
    .option('-H, --header <line>', 'add a header, as "Name: value"; may be repeated', addHeader)
    .option('-d, --data <text>', 'send a body; @FILE reads a file, and @- standard input')
    .option('-i, --include', 'print the status and headers before the body')
    .option('-L, --location', 'follow redirects')
    .action(run);
}

async function run(url: URL, flags: Flags): Promise<void> {
  const headers = new Headers(flags.header);
  const body = flags.data === undefined ? null : new Uint8Array(await readData(flags.data));
  if (body && !headers.has('content-type')) {
    headers.set('content-type', 'application/x-www-form-urlencoded');
  }
  if ((url.username || url.password) && !headers.has('authorization')) {
    const login = percentDecode(`${url.username}:${url.password}`);
    headers.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
  }

  const postern = new Postern({ ...siteOptions(url, flags), claimGrants: false });
  const response = await postern.fetch(`${url.origin}${url.pathname}${url.search}`, {
    method: flags.request ?? (body ? 'POST' : 'GET'),
    headers,
    body,
    redirect: flags.location ? 'follow' : 'manual',
    onProgress: reportWork().onProgress,
  });

  if (flags.include) {
    const lines = [...response.headers].map(([name, text]) => `${name}: ${escapeControls(text)}`);
    print(`HTTP/1.1 ${response.status}`, ...lines, '');
  }
  if (response.body) {
    await pipeline(response.body, process.stdout, { end: false }).catch((cause: unknown) => {
      throw new Error('the response broke off', { cause });
    });
  }
  if (response.status >= 400) throw new Error(`the site answered with status ${response.status}`);
}

function readData(data: string): Promise<Buffer> | Buffer {
  if (data === '@-') return buffer(process.stdin);
  return data.startsWith('@') ? readFile(data.slice(1)) : Buffer.from(data);
}

function addHeader(line: string, earlier: Header[] = []): Header[] {
  const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([\t -~]*)$/.exec(line) ?? [];
  if (name === undefined || value === undefined) mustBe('"Name: value", in ASCII and on one line');
  if (UNSENDABLE.test(name)) {
    throw new InvalidArgumentError(`The ${name} header cannot be set with this command.`);
  }
  return [...earlier, [name, value]];
}
