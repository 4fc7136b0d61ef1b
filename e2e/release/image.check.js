// No container engine is needed: skopeo has the code with which podman loads, and umoci unpacks.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { admitsVisitor, releaseFile, test, version } from './fixtures.js';

const IMAGE = releaseFile('image');
const NAME = `localhost/postern:${version}`;

test('it reads as the same image in the formats of OCI and of Docker', async ({ shell }) => {
  const settings = [];
  for (const format of ['oci-archive', 'docker-archive']) {
    await shell.run(`skopeo copy ${format}:${IMAGE}:${NAME} dir:${format}`);
    settings.push(JSON.parse(await shell.run(`skopeo inspect --config dir:${format}`)));
  }
  expect(settings[0].rootfs.diff_ids).toHaveLength(2);
  expect(settings[1]).toEqual(settings[0]);
});

test('unpacked, it serves a visitor as a user who is not root', async ({ shell, folder }) => {
  await shell.run(`skopeo copy oci-archive:${IMAGE} oci:layout:postern
    umoci unpack --image layout:postern bundle`);
  const {
    process: { user, env, args, cwd },
  } = JSON.parse(readFileSync(join(folder, 'bundle/config.json')));
  expect(user.uid).toBeGreaterThan(0);
  expect(args).toEqual(['/usr/bin/postern', 'gate']);

  await shell.run('cd bundle/rootfs; mkdir proc dev; mknod -m 666 dev/null c 1 3');
  const enter = `unshare --root=bundle/rootfs --wd=${cwd} --setuid=${user.uid} --setgid=${user.gid}`;
  const bare = `env -i ${env.join(' ')} ${enter}`;
  const inside = `${bare} --mount-proc`;
  await admitsVisitor(shell, `${inside} ${args[0]}`, {
    flags: '',
    meanwhile: async () =>
      expect(await shell.run(`${inside} postern status`)).toMatch(/siege.*\nArithmetic +native/s),
  });
  expect(await shell.run(`stat -c '%u %a' bundle/rootfs${cwd}{,/secret}`)).toBe(
    `${user.uid} 700\n${user.uid} 600\n`,
  );

  // Without /proc. A second start checks the store in another process, and a name takes the resolver.
  await shell.run("echo '127.0.0.1 localhost' >bundle/rootfs/etc/hosts");
  await admitsVisitor(shell, `${bare} ${args[0]}`, { flags: '', host: 'localhost' });
});
