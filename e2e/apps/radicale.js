// A real Radicale with one user, who has one empty calendar.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startListener } from '../../dist/bench/siege/listener.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { BASIC_AUTH, PASSWORD, USER } from './account.js';

export const CALENDAR = `/${USER}/plans`;

export async function startRadicale(folder) {
  const [port, users] = [await reservePort(), join(folder, 'users')];
  await writeFile(users, `${USER}:${PASSWORD}\n`);
  const command = [
    ...['radicale', '--config', '', '--server-hosts', `127.0.0.1:${port}`],
    ...['--storage-filesystem-folder', join(folder, 'collections'), '--auth-type', 'htpasswd'],
    ...['--auth-htpasswd-filename', users, '--auth-htpasswd-encryption', 'plain'],
  ];
  const { stop } = await startListener(command, port);

  /** Asks Radicale itself, past the gate. */
  async function dav(method, path, body) {
    const headers = { authorization: BASIC_AUTH };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers, body });
    if (!response.ok) throw new Error(`Radicale answers ${method} ${path} with ${response.status}`);
    return response.text();
  }

  try {
    await dav('MKCALENDAR', CALENDAR);
  } catch (error) {
    await stop();
    throw error;
  }
  return { port, stop, dav };
}
