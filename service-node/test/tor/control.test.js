import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { TorControl } from '#service/tor/control.js';
import { scriptedTor } from './scripted-tor.js';

const agree = (_, socket) => socket.write('250 OK\r\n');

async function connectTo(script, options) {
  const tor = await scriptedTor(script, options);
  const control = await TorControl.connect(tor.options);
  tor.heard.length = 0;
  return { control, heard: tor.heard };
}

afterEach(() => vi.useRealTimers());

describe('authentication', () => {
  test('proves knowledge of the cookie without sending it', async () => {
    const tor = await scriptedTor(agree);
    await TorControl.connect(tor.options);
    expect(tor.heard.map((line) => line.split(' ')[0])).toEqual(['AUTHCHALLENGE', 'AUTHENTICATE']);
    expect(tor.heard.join().toLowerCase()).not.toContain(tor.cookie.toString('hex'));
  });

  test('works over a Unix socket', async () => {
    const { control } = await connectTo(agree, { unixSocket: true });
    expect(await control.command('SIGNAL NEWNYM')).toEqual([{ text: 'OK' }]);
  });

  test('gives no proof to a port that does not know the cookie', async () => {
    const tor = await scriptedTor(agree);
    await writeFile(tor.options.cookieFile, randomBytes(32));
    await expect(TorControl.connect(tor.options)).rejects.toThrow('does not know the cookie');
    expect(tor.heard).toHaveLength(1);
  });

  test('names a cookie file that cannot be read', async () => {
    const { options } = await scriptedTor(agree);
    const cookieFile = `${options.cookieFile}-absent`;
    await expect(TorControl.connect({ ...options, cookieFile })).rejects.toThrow(cookieFile);
  });

  test('says when nothing is listening', async () => {
    const { options } = await scriptedTor(agree, { unixSocket: true });
    const address = { path: `${options.address.path}-absent` };
    await expect(TorControl.connect({ ...options, address })).rejects.toMatchObject({
      code: 'tor_disconnected',
      message: expect.stringContaining(address.path),
    });
  });
});

describe('commands', () => {
  test('overlapping commands each get their own reply', async () => {
    const { control } = await connectTo((line, socket) => {
      if (line === 'GETINFO b') socket.write('250-a=1\r\n250 OK\r\n250+b=\r\n2\r\n.\r\n250 OK\r\n');
    });
    expect(await Promise.all([control.getInfo('a'), control.getInfo('b')])).toEqual(['1', '2\n']);
  });

  test('a refusal carries its status, omits the arguments and leaves the connection usable', async () => {
    const { control } = await connectTo((line, socket) => {
      socket.write(line.startsWith('ADD_ONION') ? '512 Bad key\r\n' : '252 Replaced\r\n');
    });
    await expect(control.command('ADD_ONION ED25519-V3:secret')).rejects.toMatchObject({
      code: 'tor_refused',
      status: 512,
      message: 'tor refused ADD_ONION: 512 Bad key',
    });
    expect(await control.command('ONION_CLIENT_AUTH_ADD x')).toEqual([{ text: 'Replaced' }]);
  });

  test.each([
    'GETINFO a\r\nSIGNAL HALT',
    'GETINFO a\n',
    'GETINFO a\rb',
    'GETINFO \0',
    '+HSPOST',
    '',
  ])('%j is never sent', async (line) => {
    const { control, heard } = await connectTo(agree);
    await expect(control.command(line)).rejects.toMatchObject({ code: 'tor_bad_input' });
    await control.command('NEXT');
    expect(heard).toEqual(['NEXT']);
  });

  test('data cannot end its own block', async () => {
    const { control, heard } = await connectTo(
      (line, socket) => line === '.' && agree(line, socket),
    );
    await expect(control.command('HSPOST', 'a\r.\rb')).rejects.toThrow('lone CR');
    await control.command('HSPOST', 'a\n.\r\nSIGNAL HALT\n');
    expect(heard).toEqual(['+HSPOST', 'a', '..', 'SIGNAL HALT', '.']);
  });

  test('a command that times out ends the connection, so its late reply goes to nobody', async () => {
    const { control } = await connectTo(() => {});
    vi.useFakeTimers();
    const unanswered = control.command('HSFETCH address');
    vi.advanceTimersByTime(30_000);
    await expect(unanswered).rejects.toThrow('tor did not answer HSFETCH within 30000 ms');
    await expect(control.command('NEXT')).rejects.toMatchObject({ code: 'tor_timeout' });
  });

  test.each([
    ['a hang-up', (socket) => socket.end('250-half'), 'tor_disconnected'],
    ['another protocol', (socket) => socket.write('HTTP/1.0 400 Bad\r\n'), 'tor_protocol'],
  ])('%s fails the waiting command and is reported as the cause', async (_, act, code) => {
    const { control } = await connectTo((_, socket) => act(socket));
    await expect(control.command('GETINFO a')).rejects.toMatchObject({ code });
    expect(await control.closed).toMatchObject({ code });
  });

  test('a reply to no command ends the connection', async () => {
    const { control } = await connectTo((_, socket) => socket.write('250 OK\r\n250 OK\r\n'));
    await control.command('ONE');
    expect(await control.closed).toMatchObject({ code: 'tor_protocol' });
  });
});

describe('events', () => {
  test('reach only their own listeners, and are not taken for replies', async () => {
    const { control } = await connectTo((line, socket) => {
      if (line === 'HSFETCH a') {
        socket.write('650 HS_DESC RECEIVED a\r\n650+HS_DESC_CONTENT a\r\ntext\r\n.\r\n650 OK\r\n');
      }
      socket.write('250 OK\r\n');
    });
    const [progress, content] = [vi.fn(), vi.fn()];
    await control.subscribe('HS_DESC', progress);
    await control.subscribe('HS_DESC_CONTENT', content);
    expect(await control.command('HSFETCH a')).toEqual([{ text: 'OK' }]);
    expect(progress).toHaveBeenCalledExactlyOnceWith([{ text: 'HS_DESC RECEIVED a' }]);
    expect(content).toHaveBeenCalledExactlyOnceWith([
      { text: 'HS_DESC_CONTENT a', block: 'text\n' },
      { text: 'OK' },
    ]);
  });

  test('tor is told the whole list at each change, less what it refused', async () => {
    const { control, heard } = await connectTo((line, socket) => {
      socket.write(line.includes('BOGUS') ? '552 Unrecognized event\r\n' : '250 OK\r\n');
    });
    const unsubscribe = await control.subscribe('CIRC', () => {});
    await expect(control.subscribe('BOGUS', () => {})).rejects.toMatchObject({ status: 552 });
    await control.subscribe('STREAM', () => {});
    await unsubscribe();
    expect(heard).toEqual([
      'SETEVENTS CIRC',
      'SETEVENTS CIRC BOGUS',
      'SETEVENTS CIRC STREAM',
      'SETEVENTS STREAM',
    ]);
  });
});
