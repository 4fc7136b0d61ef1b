/** A scratch folder with the settings and pages of a wiki. The code stays where Debian put it. */

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const CODE = '/usr/share/dokuwiki';
export const ARTICLES = 300;
export const DOWNLOAD = '/lib/exe/fetch.php?media=archive.zip';
/** A search for phrases reads every page that has their words. */
export const SEARCH = `/doku.php?do=search&q=${encodeURIComponent('"baba dada" OR "dada baba" OR *aka*')}`;

const DATA_FOLDERS = 'attic cache index locks log media media_attic media_meta meta pages tmp';
const SYLLABLES = [...'bdgklmnprst'].flatMap((first) => [...'aiu'].map((last) => first + last));

export function articlePath(number: number): string {
  return `/doku.php?id=article${number}`;
}

export function titleOf(number: number): string {
  return `Article number ${number}`;
}

/** For PHP's command line and for php-fpm. With no way to open a connection, it cannot call home. */
export function phpOptions(folder: string): string[] {
  return [
    `auto_prepend_file=${join(folder, 'prepend.php')}`,
    `session.save_path=${join(folder, 'sessions')}`,
    'allow_url_fopen=0',
    'disable_functions=fsockopen,pfsockopen,stream_socket_client,curl_exec,curl_multi_exec,mail',
  ].flatMap((setting) => ['-d', setting]);
}

export async function* withWiki<Value>(
  play: (folder: string) => AsyncGenerator<Value>,
): AsyncGenerator<Value> {
  if (!existsSync(CODE)) throw new Error("this needs Debian's dokuwiki, php-fpm and php-xml");
  const folder = await mkdtemp(join(tmpdir(), 'postern-wiki-'));
  try {
    await configure(folder);
    await fill(folder);
    yield* play(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Makes an empty wiki. `extra` are lines of PHP, which win over these settings. */
export async function configure(folder: string, extra: string[] = []): Promise<void> {
  for (const name of ['conf', 'sessions', ...DATA_FOLDERS.split(' ').map((it) => `data/${it}`)]) {
    await mkdir(join(folder, name), { recursive: true });
  }
  await writeFile(join(folder, 'prepend.php'), "<?php define('DOKU_CONF', __DIR__ . '/conf/');");
  const settings = [
    "$conf['savedir'] = dirname(__DIR__) . '/data';",
    "$conf['gzip_output'] = 1;",
    ...['updatecheck', 'dnslookups', 'sitemap', 'jquerycdn', 'fetchsize', 'useacl'].map(
      (name) => `$conf['${name}'] = 0;`,
    ),
  ];
  await writeFile(join(folder, 'conf/local.php'), ['<?php', ...settings, ...extra].join('\n'));
}

async function fill(folder: string): Promise<void> {
  const data = (path: string): string => join(folder, 'data', path);
  await writeFile(data('pages/start.txt'), '====== Start ======\n\n[[article0]]\n');
  for (let number = 0; number < ARTICLES; number++) {
    await writeFile(data(`pages/article${number}.txt`), article(number));
  }
  await copyFile(join(CODE, 'lib/tpl/dokuwiki/images/logo.png'), data('media/picture.png'));
  // More than the sockets on its way can buffer.
  await writeFile(data('media/archive.zip'), Buffer.alloc(64e6));
  const indexer = [...phpOptions(folder), join(CODE, 'bin/indexer.php'), '--quiet'];
  await promisify(execFile)('php', indexer, { timeout: 120_000 });
}

/** The same text in every run. */
function article(number: number): string {
  let state = number + 1;
  const syllable = (): string | undefined => {
    state = (state * 48_271) % 2_147_483_647;
    return SYLLABLES[state % SYLLABLES.length];
  };
  const paragraph = (): string =>
    Array.from({ length: 150 }, () => `${syllable()}${syllable()}`).join(' ');
  const sections = Array.from({ length: 8 }, (_, at) => `===== Part ${at} =====\n${paragraph()}`);
  return [`====== ${titleOf(number)} ======`, '{{picture.png}}', ...sections].join('\n\n');
}
