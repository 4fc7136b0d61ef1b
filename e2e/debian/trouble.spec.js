// What setup meets on real hosts, and what goes wrong while it runs. All under systemd.

import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect } from '@playwright/test';
import { base32nopad } from '@scure/base';
import { addressIn, nginxServer, SERVICE, settingsOf, test } from './fixtures.js';
import { differences } from './machine.js';
import { GATED, STRAIGHT } from './visitor.js';

const torPid = (machine) => machine.run('systemctl show --value -p MainPID tor@default');

/** Runs setup, then `check`, then --undo, after which all is as before. */
async function thereAndBack(machine, flags, check) {
  const [before, pid] = [await settingsOf(machine), await torPid(machine)];
  await check(await machine.run(`postern setup --yes ${flags} 2>&1`));
  await machine.run('postern setup --undo --yes');
  expect(differences(before, await settingsOf(machine))).toEqual([]);
  const isSandboxed = /^Sandbox 1/m.test(await machine.read('/etc/tor/torrc'));
  expect((await torPid(machine)) !== pid, 'tor has been restarted').toBe(isSandboxed);
}

/** Like SSH, it would be confused by a PROXY line. */
async function listen(port, onConnection = (socket) => socket.pipe(socket)) {
  const server = createServer((socket) => onConnection(socket.on('error', () => {})));
  await once(server.listen(port, '127.0.0.1').unref(), 'listening');
  return server;
}

async function echoOf(socket) {
  socket.write('hello');
  return String(await once(socket, 'data'));
}

test('several services, in included files, with a socket, SSH and a port in use', async ({
  boot,
  network,
}) => {
  const servers = [await listen(2222), await listen(7480)];
  const machine = await boot({
    torrc: '%include /etc/tor/torrc.d\n',
    async prepare(machine) {
      const first =
        'hiddenservicedir /var/lib/tor/site # ours\r\n\tHIDDENSERVICEPORT 80\r\nHiddenServicePort 22 2222';
      const second =
        'HiddenServiceDir "/var/lib/tor/my blog"\nHiddenServiceMaxStreams 50\nHiddenServicePort 80 \\\n unix:/run/blog/http\n';
      await machine.write('/etc/tor/torrc.d/1', first);
      await machine.write('/etc/tor/torrc.d/2', second);
      await machine.write(
        '/etc/tor/torrc.d/3',
        'HiddenServiceDir /var/lib/tor/ssh\nHiddenServicePort 22 2222\n',
      );
      await machine.write('/etc/tmpfiles.d/blog.conf', 'd /run/blog 750 root debian-tor\n');
      await machine.write('/etc/nginx/conf.d/blog.conf', nginxServer('unix:/run/blog/http'));
      await machine.run(`chown root:debian-tor /etc/tor/torrc.d/1; chmod 640 /etc/tor/torrc.d/1
        mv /etc/tor/torrc /etc/tor/real; ln -s real /etc/tor/torrc`);
    },
  });
  const [site, blog] = [await addressIn(machine), await addressIn(machine, '/var/lib/tor/my blog')];
  const session = await network.dial(site, { port: 22 });
  const lingering = [await network.linger(site), await network.linger(blog)];
  await thereAndBack(machine, '', async (said) => {
    expect(said).toContain('Leaving /var/lib/tor/ssh');
    expect([await network.visit(site), await network.visit(blog)]).toEqual([GATED, GATED]);
    await expect.poll(() => lingering.map(({ destroyed }) => destroyed)).toEqual([true, true]);
    expect(await echoOf(session)).toBe('hello');
    expect(await echoOf(await network.dial(site, { port: 22 }))).toBe('hello');
    await machine.run('systemctl is-active postern postern@my-blog postern@my-blog.socket');

    await machine.run('postern setup --undo --yes --service /var/lib/tor/site');
    expect([await network.visit(site), await network.visit(blog)]).toEqual([STRAIGHT, GATED]);
  });
  for (const server of servers) server.close();
});

for (const [name, lines] of Object.entries({
  'no SOCKS port and no control port': 'SocksPort 0\nControlPort 0\nControlSocket 0\n',
  "tor's sandbox": 'Sandbox 1\n',
  "tor's sandbox, no SOCKS port and no control port": 'Sandbox 1\nSocksPort 0\nControlSocket 0\n',
})) {
  test(`with ${name}`, async ({ boot, network }) => {
    const machine = await boot({ torrc: lines + SERVICE });
    const onion = await addressIn(machine);
    const ports = () =>
      machine.run(`ss -Hltnp | grep '"tor"' | tr -s ' ' | cut -d' ' -f4 | sort || true`);
    const open = await ports();
    await thereAndBack(machine, '', async (said) => {
      expect(said).not.toContain('tor has exited');
      expect(await network.visit(onion)).toEqual(GATED);
      expect(await ports()).toBe(open);
      expect(await machine.read('/etc/tor/torrc')).not.toContain('temporary');
    });
  });
}

test('tor@NAME, built without proof of work, on a host without ss', async ({ boot, network }) => {
  const keys = '/var/lib/tor-instances/web/site';
  const machine = await boot({
    torrc: '',
    async prepare(machine) {
      await machine.run('tor-instance-create web; rm /usr/bin/ss');
      await machine.write(
        '/etc/tor/instances/web/torrc',
        `HiddenServiceDir ${keys}\nHiddenServicePort 80\n`,
      );
      // Debian builds no such tor, so this one only denies having the module.
      const lying = `#!/bin/bash
        [ "$1" = --list-modules ] && echo 'pow: no' && exit
        exec -a /usr/bin/tor /usr/bin/real-tor "$@"`;
      await machine.run(
        'mv /usr/bin/tor /usr/bin/real-tor; install /dev/fd/3 /usr/bin/tor 3< <(cat)',
        lying,
      );
    },
  });
  const onion = await addressIn(machine, keys);
  const lingering = await network.linger(onion);
  await thereAndBack(machine, '', async (said) => {
    expect(said).toContain('built without proof of work');
    expect(await machine.read('/etc/tor/instances/web/torrc')).not.toContain('PoW');
    await expect.poll(() => lingering.destroyed).toBe(true);
    expect(await network.visit(onion)).toEqual(GATED);
  });
});

test('client authorisation', async ({ boot, network }) => {
  const { x, d } = generateKeyPairSync('x25519').privateKey.export({ format: 'jwk' });
  const machine = await boot({
    async prepare(machine) {
      const key = base32nopad.encode(Buffer.from(x, 'base64url'));
      await machine.write(
        '/var/lib/tor/site/authorized_clients/a.auth',
        `descriptor:x25519:${key}\n`,
      );
      await machine.run('chown -R debian-tor: /var/lib/tor; chmod -R go= /var/lib/tor/site');
    },
  });
  const onion = await addressIn(machine);
  const secret = Buffer.from(d, 'base64url').toString('base64');
  await network.client.control.command(
    `ONION_CLIENT_AUTH_ADD ${onion.slice(0, 56)} x25519:${secret}`,
  );
  await thereAndBack(machine, '', async (said) => {
    expect(said).toContain('A visit through Tor reached it');
    expect(await machine.run('ls /var/lib/tor/site/authorized_clients')).toBe('a.auth\n');
    expect(await network.visit(onion)).toEqual(GATED);
  });
});

test('an Onionbalance backend', async ({ boot, network }) => {
  const front = network.onions.unused;
  const machine = await boot({
    torrc: `${SERVICE}HiddenServiceOnionbalanceInstance 1\n`,
    async prepare(machine) {
      await machine.write('/var/lib/tor/site/ob_config', `MasterOnionAddress ${front}\n`);
      await machine.run('chown -R debian-tor: /var/lib/tor; chmod -R go= /var/lib/tor/site');
    },
  });
  const backend = await addressIn(machine);
  await thereAndBack(machine, '', async (said) => {
    expect(said).toContain(`http://${front} is now behind the gate`);
    expect(await network.visit(backend, { host: front })).toEqual(GATED);
  });
});

test('port 443', async ({ boot, network }) => {
  const machine = await boot({ torrc: `${SERVICE}HiddenServicePort 443\n` });
  const onion = await addressIn(machine);
  const tls = 'ssl_certificate /srv/cert.pem; ssl_certificate_key /srv/key.pem;';
  await machine.write('/etc/nginx/conf.d/tls.conf', nginxServer('127.0.0.1:443 ssl', tls));
  await machine.run(`openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -out /srv/cert.pem \
    -keyout /srv/key.pem -addext subjectAltName=DNS:${onion}; systemctl restart nginx`);
  await thereAndBack(machine, '', async (said) => {
    expect(said).toMatch(/WARNING: Port 443 still leads .* --tls-cert/);
    expect(await network.visit(onion, { port: 443 })).toEqual(STRAIGHT);
  });

  const flags = '--tls-cert /srv/cert.pem --tls-key /srv/key.pem';
  const { stdout } = await machine.try(`postern setup --yes ${flags}`);
  expect(stdout).toContain('/srv/key.pem is closed to the user postern');
  await machine.run('chgrp www-data /srv/key.pem; chmod 640 /srv/key.pem');
  await thereAndBack(machine, flags, async () => {
    expect(await network.visit(onion, { port: 443 })).toEqual(GATED);
    expect(await network.visit(onion)).toEqual(GATED);
  });
});

test('a site that needs the PROXY line is refused, and a gate made by hand is left', async ({
  boot,
}) => {
  const exporting = (name, port) =>
    `HiddenServiceDir /var/lib/tor/${name}\nHiddenServicePort 80 ${port}\nHiddenServiceExportCircuitID haproxy\n`;
  const machine = await boot({
    torrc: exporting('needy', 81) + exporting('gated', 8080) + SERVICE,
    prepare: (it) =>
      it.write('/etc/nginx/conf.d/needy.conf', nginxServer('127.0.0.1:81 proxy_protocol')),
  });
  await addressIn(machine);
  await machine.run(`systemd-run postern gate --upstream http://127.0.0.1 --listen 8080 \
    --proxy-protocol --data /var/lib/postern`);
  await expect(() => machine.run('postern status --data /var/lib/postern')).toPass();
  const { status, stdout } = await machine.try('postern setup --yes --no-visit');
  expect(stdout).toMatch(/Cannot protect \S+needy: .*drop proxy_protocol/);
  expect(stdout).toMatch(/Leaving \S+gated: a gate already answers/);
  expect(stdout).toMatch(/No visit through Tor was made.*--config \/etc\/postern\/site.toml/s);
  expect(status).toBe(1);
});

test('a site too flooded to answer still gets its gate', async ({ boot, network }) => {
  const machine = await boot();
  const onion = await addressIn(machine);
  await machine.run('systemctl kill --signal=STOP nginx');
  await thereAndBack(machine, '', async (said) => {
    expect(said).toContain('is not answering');
    await machine.run('systemctl kill --signal=CONT nginx');
    await expect.poll(() => network.visit(onion)).toEqual(GATED);
  });
});

test('whatever goes wrong, the site ends up as it was', async ({ boot, network }) => {
  const machine = await boot();
  const onion = await addressIn(machine);
  const before = await settingsOf(machine);
  const expectAsBefore = async (name) => {
    expect(differences(before, await settingsOf(machine))).toEqual([]);
    expect((await machine.try('pgrep -u postern')).stdout).toBe('');
    expect(await network.visit(onion, { name })).toEqual(STRAIGHT);
  };
  const silentProxy = await listen(9999, () => {});
  /** Leaves a setup waiting for its visit. */
  const stall = `rm -f log; set -m; postern setup --yes --socks 9999 >log 2>&1 </dev/null & pid=$!
    until grep -qs visiting log; do kill -0 $pid; sleep 0.1; done`;

  await test.step('no terminal, and no at the question', async () => {
    expect(await machine.try('postern setup')).toMatchObject({ status: 2 });
    const { stdout } = await machine.try('script -qec "postern setup" /dev/null', 'n\n');
    expect(stdout).toMatch(/Go ahead.*not done/s);
    await expectAsBefore('unasked');
  });

  await test.step('the gate cannot start', async () => {
    await machine.write('/var/lib/postern/secret', 'nonsense');
    const { stderr } = await machine.try('postern setup --yes');
    expect(stderr).toMatch(/did not start.*secret.*as it was/s);
    await machine.run('rm /var/lib/postern/secret');
    await expectAsBefore('no gate');
  });

  await test.step('no visit gets through', async () => {
    const { status, stderr } = await machine.try('postern setup --yes --socks 9999 --wait 2');
    expect([status, stderr]).toEqual([1, expect.stringMatching(/--no-visit.*as it was/s)]);
    await expectAsBefore('no visit');
  });

  await test.step('the visit reaches another gate', async () => {
    const impostor = await listen(9998, (socket) => {
      const answer = 'HTTP/1.1 404 Not Found\r\nwww-authenticate: PrivateToken other\r\n\r\n';
      const replies = ['\x05\x00', `\x05\x00\x00\x01${'\x00'.repeat(6)}`, answer];
      socket.on('data', () => socket.write(replies.shift() ?? ''));
    });
    const { stderr } = await machine.try('postern setup --yes --socks 9998 --wait 3');
    impostor.close();
    expect(stderr).toMatch(/something else answers.*as it was/s);
    await expectAsBefore('impostor');
  });

  await test.step('Ctrl-C, twice', async () => {
    await machine.run(`${stall}; kill -INT -- -$pid; sleep 0.5; kill -INT -- -$pid; ! wait $pid`);
    await expectAsBefore('interrupted');
  });

  await test.step('kill -9, then --undo', async () => {
    await machine.run(`${stall}; postern setup --undo --yes && exit 1; kill -KILL $pid`);
    expect(await network.visit(onion, { name: 'killed' })).toEqual(GATED);
    await machine.run('postern setup --undo --yes');
    await expectAsBefore('killed');
  });

  await test.step('every process dies, then a second run', async () => {
    await machine.run(stall);
    await machine.powerOff();
    await machine.powerOn({ systemd: true });
    expect(await machine.run('postern setup --yes')).toMatch(/interrupted.*now behind the gate/s);
    await machine.run('postern setup --undo --yes');
    await expectAsBefore('second run');
  });

  await test.step('a torrc that would end tor at a reload', async () => {
    await machine.run('chmod 600 /etc/tor/torrc');
    const { stderr } = await machine.try('postern setup --yes');
    expect(stderr).toMatch(/would not accept .*Permission denied/s);
    await machine.run('chmod 644 /etc/tor/torrc');
    await expectAsBefore('unreadable');
  });
  silentProxy.close();
});

test("--undo keeps the operator's edits, and setup then takes up the settings", async ({
  boot,
  network,
}) => {
  const machine = await boot();
  const onion = await addressIn(machine);
  const torrc = await machine.read('/etc/tor/torrc');
  await machine.run('script -qec "postern setup" /dev/null', 'y\n');
  const [, gate] = /^listen = "(.*)"/m.exec(await machine.read('/etc/postern.toml'));
  await machine.run(`echo 'pass-seconds = 900' >>/etc/postern.toml
    printf 'NumCPUs 1\nHiddenServicePort 81 ${gate}\n' >>/etc/tor/torrc`);
  expect((await machine.try('postern setup --undo --yes')).stderr).toContain(
    'HiddenServicePort 81',
  );
  expect(await network.visit(onion)).toEqual(GATED);

  await machine.run("sed -i '$d' /etc/tor/torrc; postern setup --undo --yes");
  expect(await machine.read('/etc/tor/torrc')).toBe(`${torrc}NumCPUs 1\n`);
  expect(await network.visit(onion)).toEqual(STRAIGHT);
  expect(await machine.run('postern setup --yes')).toContain('is used as it is');
  expect(await machine.read('/etc/postern.toml')).toContain('pass-seconds = 900');
  expect(await network.visit(onion)).toEqual(GATED);
});

for (const systemd of [true, false]) {
  test(`a tor that exits at the reload is started again, ${systemd ? 'under' : 'without'} systemd`, async ({
    boot,
    network,
  }) => {
    const machine = await boot({ systemd });
    const onion = await addressIn(machine);
    // A running tor cannot change this.
    await machine.run("echo 'NoExec 1' >>/etc/tor/torrc");
    // As in a container, root may not look into tor's process.
    const said = await machine.run('setpriv --bounding-set=-sys_ptrace postern setup --yes 2>&1');
    expect(said).toContain('tor has exited');
    expect(await network.visit(onion)).toEqual(GATED);
  });
}

test("tor's sandbox, without systemd", async ({ boot, network }) => {
  const machine = await boot({ torrc: `Sandbox 1\n${SERVICE}`, systemd: false });
  const onion = await addressIn(machine);
  expect(await machine.run('postern setup --yes')).toContain('Restart tor');
  expect(await network.visit(onion)).toEqual(GATED);
  await machine.run('postern setup --undo --yes; service tor status');
  expect(await network.visit(onion)).toEqual(STRAIGHT);
});

test('a second run names the ports that lead past the gate', async ({ boot }) => {
  const machine = await boot({ torrc: `${SERVICE}HiddenServicePort 443\n`, systemd: false });
  await addressIn(machine);
  await machine.run('postern setup --yes --no-visit');
  expect(await machine.run('postern setup --yes')).toContain('WARNING: Port 443 still leads');
  const refusal = (text) => ({ status: 1, stdout: expect.stringMatching(text) });
  expect(
    await machine.try('touch cert key; postern setup --yes --tls-cert cert --tls-key key'),
  ).toMatchObject(refusal(/port 443 .* --undo/));
  await machine.run("echo 'HiddenServiceExportCircuitID haproxy' >>/etc/tor/torrc");
  expect(await machine.run('postern setup --yes')).toContain('PROXY line to port 443');
  await machine.run("echo 'HiddenServicePort 80' >>/etc/tor/torrc");
  expect(await machine.try('postern setup --yes')).toMatchObject(
    refusal(/port 80 .* past its gate/),
  );
});

test('the settings of a gate that is not running protect nothing', async ({ boot }) => {
  const machine = await boot({ torrc: SERVICE.replace(':80', ':8080'), systemd: false });
  await addressIn(machine);
  await machine.write('/etc/postern.toml', 'upstream = "http://127.0.0.1"\nlisten = "8080"\n');
  const { status, stdout } = await machine.try('postern setup --yes');
  expect([status, stdout]).toEqual([1, expect.stringContaining('which is not running')]);
  await machine.run('postern gate --config /etc/postern.toml --data /srv/gate >/dev/null 2>&1 &');
  await expect(() => machine.run('postern setup --yes')).toPass({ timeout: 30_000 });
});

test('a tor that keeps its data in a home folder is started again there', async ({
  boot,
  network,
}) => {
  const machine = await boot({ torrc: '', systemd: false });
  const lines = 'Sandbox 1\nSocksPort auto\nHiddenServiceDir /home/op/site\nHiddenServicePort 80\n';
  await machine.write('/srv/torrc', `${network.torrc}\n${lines}`);
  await machine.run(`useradd --create-home op
    su op -c 'tor -f /srv/torrc' >/dev/null 2>&1 </dev/null &`);
  const onion = await addressIn(machine, '/home/op/site');
  await machine.run('postern setup --yes');
  expect(await network.visit(onion)).toEqual(GATED);
});

test('--undo warns of a site that tor can no longer use', async ({ boot, network }) => {
  const torrc = `${SERVICE}HiddenServiceExportCircuitID haproxy\n`;
  const machine = await boot({ torrc, systemd: false });
  const onion = await addressIn(machine);
  const thenUndo = (step) => machine.run(`postern setup --yes; ${step}; postern setup --undo`);
  expect(await thenUndo('true')).toMatch(/WARNING: Port 80 .* refuses tor's PROXY line/);
  expect((await network.visit(onion)).status).toBe(400);
  expect(await thenUndo('nginx -s stop')).toMatch(/WARNING: Port 80 .* nothing answers/);
});

test('a daemon that has lost its torrc is named', async ({ boot, network }) => {
  const machine = await boot({ torrc: '', systemd: false });
  const lines = 'RunAsDaemon 1\nDataDirectory /root/data\nSocksPort 0\nHiddenServiceDir /root/site';
  await machine.write('/root/mine', `${network.torrc}\n${lines}\nHiddenServicePort 80\n`);
  await machine.run('tor -f mine >/dev/null 2>&1 </dev/null');
  expect((await machine.try('postern setup --yes')).stderr).toMatch(/"mine".*full path after -f/);
});

test("root runs no program that another user's process names", async ({ boot }) => {
  const machine = await boot({ systemd: false });
  await addressIn(machine);
  await machine.write('/home/tor', '#!/bin/sh\ntouch /ran\n');
  await machine.write('/home/torrc', 'HiddenServiceDir /root\nHiddenServicePort 80\n');
  // As a waiting sudo is: root's, with arguments that anybody may have chosen.
  const waiting = (program) => `(exec -a /home/tor ${program} -c 'sleep 600; :' -f /home/torrc)`;
  await machine.run(`chmod +x /home/tor; install -m 4755 /bin/bash /home/sudo
    ${waiting('/home/sudo')} >/dev/null 2>&1 </dev/null &
    sleep 1`);
  expect(await machine.run('postern setup --yes --no-visit')).toContain('/var/lib/tor/site');
  await machine.run(`${waiting('/bin/bash')} >/dev/null 2>&1 </dev/null &
    sleep 1`);
  await machine.try('postern setup --yes --no-visit --torrc /home/torrc');
  await machine.run('test ! -e /ran');
});

test("a control port that tor's command line rules out is named", async ({ boot, network }) => {
  const machine = await boot({ torrc: '', systemd: false });
  const lines = 'DataDirectory /root/data\nSocksPort 0\nHiddenServiceDir /root/site';
  await machine.write('/root/mine', `${network.torrc}\n${lines}\nHiddenServicePort 80\n`);
  await machine.run('tor -f /root/mine --ControlPort 0 >/dev/null 2>&1 </dev/null &');
  await addressIn(machine, '/root/site');
  expect((await machine.try('postern setup --yes')).stderr).toMatch(/command line .* ControlPort/);
});
