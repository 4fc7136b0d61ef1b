// A real Gitea with one user, who owns one public repository with one issue.

import { execFile } from 'node:child_process';
import { chown, copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startListener } from '../../dist/bench/siege/listener.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { requireProgram } from '../../dist/e2e/support/programs.js';
import { ONION } from '../../dist/e2e/support/servers.js';
import { BASIC_AUTH, PASSWORD, USER } from './account.js';

export const REPOSITORY = `/${USER}/notes`;

const NOBODY = 65_534;

export async function startGitea(folder) {
  const port = await reservePort();
  const gitea = await commandIn(folder, port);
  const run = (...args) => promisify(execFile)(gitea[0], [...gitea.slice(1), ...args]);
  await run('migrate');
  await run(
    ...['admin', 'user', 'create', '--username', USER, '--password', PASSWORD],
    ...['--email', `${USER}@example.org`, '--must-change-password=false'],
  );
  const { stop } = await startListener([...gitea, 'web'], port);

  /** Asks Gitea itself, past the gate. With a body it is a POST. */
  async function api(path, body) {
    const response = await fetch(`http://127.0.0.1:${port}/api/v1${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: BASIC_AUTH, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`Gitea answers ${path} with ${await response.text()}`);
    return response.json();
  }

  try {
    await api('/user/repos', { name: 'notes', auto_init: true, readme: 'Default' });
    await api(`/repos${REPOSITORY}/issues`, { title: 'Plans for the spring' });
  } catch (error) {
    await stop();
    throw error;
  }
  return { port, stop, api };
}

/** Gitea refuses to run as root, and another user cannot reach root's cache, so it runs from a copy. */
async function commandIn(folder, port) {
  const [program, file] = [join(folder, 'gitea'), join(folder, 'app.ini')];
  await copyFile(requireProgram('gitea'), program);
  await writeFile(file, settings(port));
  // With one thread it is as easy to fill on a big machine as on a small one.
  const command = ['env', `HOME=${folder}`, 'USER=git', 'GOMAXPROCS=1', program];
  command.push('--work-path', folder, '--config', file);
  if (process.getuid() !== 0) return command;
  for (const path of [folder, file]) await chown(path, NOBODY, NOBODY);
  return ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', ...command];
}

function settings(port) {
  return `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://${ONION}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;
}
