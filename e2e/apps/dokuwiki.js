// The benchmark's DokuWiki, with one page that anyone may read and only the user may edit.

import { execFileSync } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { configure } from '../../dist/bench/siege/wiki/contents.js';
import { serveWiki } from '../../dist/bench/siege/wiki/server.js';
import { PASSWORD, USER } from './account.js';

export async function startDokuWiki(folder) {
  const start = join(folder, 'data/pages/start.txt');
  const hash = execFileSync('php', ['-r', `echo password_hash('${PASSWORD}', PASSWORD_BCRYPT);`]);
  await configure(folder, ["$conf['useacl'] = 1;"]);
  await writeFile(join(folder, 'conf/plugins.local.php'), "<?php $plugins['testing'] = 0;");
  await writeFile(join(folder, 'conf/acl.auth.php'), '* @ALL 1\n* @user 8\n');
  const account = [USER, hash, 'Alice Example', `${USER}@example.org`, 'user'];
  await writeFile(join(folder, 'conf/users.auth.php'), `${account.join(':')}\n`);
  await writeFile(start, '====== Plans for the spring ======\n\n');
  return { ...(await serveWiki(folder)), stored: () => readFile(start, 'utf8') };
}
