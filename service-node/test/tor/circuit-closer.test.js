import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { circuitOf, TorCircuits } from '#service/common/http/circuits.js';
import { listen } from '#service/common/http/listener.js';
import { CircuitCloser } from '#service/tor/circuit-closer.js';
import { gateArguments, startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf } from '../support/gate.js';
import { dial, requestTo, until } from '../support/http.js';
import { deadSite } from '../support/site.js';
import { scriptedTor } from './scripted-tor.js';

const password = 'a "pass" wörd';
const agree = (_, socket) => socket.write('250 OK\r\n');
const commandsOf = ({ heard }) => heard.filter((line) => !line.startsWith('AUTH'));

async function startCloser(tor, forgetCircuits = () => {}) {
  const log = [];
  const closer = new CircuitCloser({ ...tor.options.address, password }, (it) => log.push(it));
  onTestFinished(() => closer.stop());
  closer.start(forgetCircuits);
  await until(() => log.length === 1);
  return { closer, log };
}

test('after tor restarts, an old number is neither closed nor held against a visitor', async () => {
  const tor = await scriptedTor(agree, { password });
  const held = [];
  const circuits = new TorCircuits((id) => closer.closeCircuit(id));
  const listener = await listen((_, response) => held.push(response), {
    ...{ host: '127.0.0.1', port: 0, proxyProtocol: true, log() {} },
    circuits,
  });
  onTestFinished(() => listener.close());
  const { closer, log } = await startCloser(tor, () => circuits.forget());
  const gate = addressOf(listener.address);
  /** Resolves to a function that finds the visitor out. */
  const arriveOn = async (id) => {
    const line = `PROXY TCP6 fc00:dead:beef:4dad::0:${id} ::1 ${id} 80\r\n`;
    await dial(gate, line + requestTo(gate, 'GET /'));
    const response = await until(() => held.pop());
    return () => circuitOf(response.socket).close(response);
  };

  (await arriveOn(1))();
  const [closeSecond, closeThird] = [await arriveOn(2), await arriveOn(3)];
  await until(() => closer.closed === 1);
  tor.sockets[0].destroy();
  await until(() => log.length >= 2);
  closeSecond();
  await until(() => log.length === 3);
  closeThird();
  (await arriveOn(1))();
  await until(() => closer.closed === 2);
  expect(commandsOf(tor)).toEqual(['CLOSECIRCUIT 1', 'CLOSECIRCUIT 1']);
  expect(log[1]).toMatch(/^cannot close circuits for now: /);
});

test('bounds what is pending, and neither counts nor logs a circuit that has gone', async () => {
  const script = (line, socket) =>
    socket.write(line.endsWith(' 0') ? '552 Unknown circuit "0"\r\n' : '250 OK\r\n');
  const tor = await scriptedTor(script, { password });
  const { closer, log } = await startCloser(tor);
  for (let id = 0; id < 5000; id++) closer.closeCircuit(id);
  await until(() => closer.closed === 1023);
  closer.closeCircuit(5000);
  await until(() => closer.closed === 1024);
  expect(commandsOf(tor).slice(-2)).toEqual(['CLOSECIRCUIT 1023', 'CLOSECIRCUIT 5000']);
  expect(log).toEqual(["connected to tor's control port"]);
});

test('a gate takes the password from a file or the environment, and serves if it is wrong', async () => {
  const tor = await scriptedTor(agree, { password, unixSocket: true });
  const [file, site] = [join(scratchFolder(), 'password'), await deadSite()];
  writeFileSync(file, `${password}\r\n`);
  const start = (POSTERN_TOR_PASSWORD, ...more) => {
    const flags = [
      '--proxy-protocol',
      '--tor-control',
      `unix:${tor.options.address.path}`,
      ...more,
    ];
    const env = { POSTERN_TOR_PASSWORD };
    return startPostern([...gateArguments({ site, data: scratchFolder() }), ...flags], { env });
  };
  const gates = [start('hunter2'), start(password), start('hunter2', '--tor-password-file', file)];
  for (const gate of gates.slice(1)) await gate.says(/connected to tor's control port/);
  await gates[0].says(/cannot close circuits for now: tor refused AUTHENTICATE/);
  await gates[0].says(/gate listening/);
  const { status, stderr } = await gates[0].stop();
  expect([status, stderr.includes('hunter2')]).toEqual([0, false]);
});
