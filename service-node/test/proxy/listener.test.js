import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listenForSocks, Unroutable } from '#service/proxy/listener.js';

const LOGIN = '01' + '02ff00' + '00';
const named = (name) =>
  `05010003${Buffer.from([name.length, ...Buffer.from(name)]).toString('hex')}0050`;
const NOT_FOUND = '05f00001000000000000';
const failure = (code) => `050${code}0001000000000000`;

/** Before a tor that says `says` at once, and notes what it hears. */
async function startFront(says) {
  const it = { heard: '', routed: [], settled: [], log: [], closed: 0 };
  const tor = createServer((socket) => {
    socket.on('data', (chunk) => {
      it.heard += chunk.toString('hex');
      if (it.heard.endsWith('21')) socket.end();
    });
    socket.on('close', () => it.closed++).write(Buffer.from(says, 'hex'));
  });
  await once(tor.listen(0, '127.0.0.1'), 'listening');
  const route = async (hostname) => {
    it.routed.push(hostname);
    if (hostname === 'absent') throw new Unroutable(4, 'nowhere');
    const socket = connect(tor.address().port, '127.0.0.1');
    return { socket, settle: (outcome) => it.settled.push(outcome) };
  };
  const front = await listenForSocks({ host: '127.0.0.1', port: 0 }, route, (line) =>
    it.log.push(line),
  );
  onTestFinished(() => front.close().then(() => tor.close()));
  it.dial = (hex) => {
    const socket = connect(Number(front.address.split(':')[1]), '127.0.0.1');
    socket.write(Buffer.from(hex, 'hex'));
    return socket;
  };
  it.answerTo = async (hex) => (await buffer(it.dial(hex))).toString('hex');
  return it;
}

test("credentials, the request, early data and tor's own error code all pass unchanged", async () => {
  const front = await startFront(`05020100${NOT_FOUND}`);
  const rest = `${LOGIN}${named('a.onion')}21`;
  expect(await front.answerTo(`05020002${rest}`)).toBe(`05020100${NOT_FOUND}`);
  expect(front).toMatchObject({ heard: `050102${rest}`, routed: ['a.onion'], settled: ['failed'] });
});

test('an IP address with no credentials goes to tor as it is', async () => {
  const front = await startFront(`0500${failure(0)}beef`);
  const said = '05010005010001c00002010050' + '21';
  expect(await front.answerTo(said)).toBe(`0500${failure(0)}beef`);
  expect(front).toMatchObject({ heard: said, routed: [undefined], settled: ['connected'] });
});

test('a client that gives up takes its request away from tor', async () => {
  const front = await startFront('0500');
  const client = front.dial(`050100${named('a.onion')}`);
  await vi.waitFor(() => expect(front.heard).toContain('0050'), 10_000);
  client.resume().end();
  await vi.waitFor(() => expect([front.closed, front.settled]).toEqual([1, ['left']]), 10_000);
});

test.each([
  ['0401005000000001', failure(1), 'does not speak SOCKS5'],
  ['050101', `05ff${failure(1)}`, 'no method'],
  [`050100${named('a.onion\0.example')}`, `0500${failure(1)}`, 'not printable'],
  ['05010005010009', `0500${failure(1)}`, 'request is not valid'],
  [`050100${named('absent')}`, `0500${failure(4)}`, 'nowhere'],
])('%s is refused, and never reaches tor', async (said, answer, words) => {
  const front = await startFront('');
  expect(await front.answerTo(said)).toBe(answer);
  expect(front).toMatchObject({ heard: '', log: [expect.stringContaining(words)] });
});
