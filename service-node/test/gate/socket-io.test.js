/** Real Socket.IO on long polling, which keeps a request open for every idle tab. */

import { createServer } from 'node:http';
import { Server } from 'socket.io';
import { io } from 'socket.io-client';
import { expect, onTestFinished, test } from 'vitest';
import { gateArguments, startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf } from '../support/gate.js';
import { ask, NAVIGATION, SCRIPT, until } from '../support/http.js';
import { greet, serve } from '../support/site.js';

const TABS = 60;

test('idle Socket.IO tabs all connect through a cold gate, and nobody is challenged', async () => {
  const server = createServer(greet);
  const chat = new Server(server, { transports: ['polling'] });
  onTestFinished(() => chat.engine.close());
  const run = startPostern(gateArguments({ site: await serve(server), data: scratchFolder() }));
  const [, host] = await run.says(/listening on http:\/\/(\S+) /);

  const [troubles, heard] = [[], []];
  const tabs = Array.from({ length: TABS }, () => {
    const options = { transports: ['polling'], forceNew: true, reconnection: false };
    const tab = io(`http://${host}`, { ...options, extraHeaders: SCRIPT });
    onTestFinished(() => tab.close());
    tab.on('connect_error', (error) => troubles.push(`${error.message} ${error.description}`));
    tab.on('disconnect', (reason) => troubles.push(reason));
    return tab.on('news', (text) => heard.push(text));
  });
  const allPollsAreAtTheSite = () =>
    Object.values(chat.engine.clients).filter((it) => it.transport.writable).length === TABS;
  await until(
    () => troubles.length > 0 || (tabs.every((tab) => tab.connected) && allPollsAreAtTheSite()),
  );
  expect(troubles).toEqual([]);

  for (let page = 0; page < 20; page++) {
    const { status, headers } = await ask(addressOf(host), `/${page}`, { headers: NAVIGATION });
    expect([status, headers['set-cookie']]).toEqual([200, undefined]);
  }
  chat.emit('news', 'still here');
  await until(() => troubles.length > 0 || heard.length === TABS);
  expect(troubles).toEqual([]);
});
