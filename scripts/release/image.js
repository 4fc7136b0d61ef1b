/** A container image, written as plain files: the program, glibc and a user, and no shell. */

import { chmodSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzip, releaseTime, writeTar } from './archives.js';
import { installedIn, installPinned } from './conda-packages.js';
import { sha256 } from './digest.js';
import { copyFiles, EXECUTABLE, link, manifestIn, openFolders, put } from './files.js';
import { condaComponent, inventoryFiles } from './inventory.js';
import { strip } from './libraries.js';
import { MAIN, NODE } from './program.js';

/** The number that images commonly give a user who is not root. */
const USER = 65532;
const HOME = '/usr/lib/postern';
const DATA = '/var/lib/postern';
const OCI = 'application/vnd.oci.image';

/**
 * Returns what the image holds besides the program.
 * @param {string} file
 * @param {import('./program.js').Program} program
 * @param {string} scratch an empty folder
 */
export async function writeImage(file, program, scratch) {
  const [system, data] = [join(scratch, 'system'), join(scratch, 'data')];
  const components = await fillSystem(system, program);
  mkdirSync(join(data, DATA), { recursive: true });
  chmodSync(join(data, DATA), 0o700);
  await writeTar(`${system}.tar`, system, readdirSync(system).sort());
  await writeTar(`${data}.tar`, data, [DATA.slice(1)], USER);

  const layout = join(scratch, 'layout');
  writeLayout(layout, program, [readFileSync(`${system}.tar`), readFileSync(`${data}.tar`)]);
  openFolders(layout);
  await writeTar(file, layout, readdirSync(layout).sort());
  return components;
}

/**
 * @param {string} system
 * @param {import('./program.js').Program} program
 */
async function fillSystem(system, { folder, architecture, glibc, components }) {
  // Its own launcher needs a shell.
  copyFiles(folder, join(system, HOME), (file) => file !== 'bin/postern');
  put(
    join(system, 'usr/bin/postern'),
    `#!${HOME}/${NODE}\nimport('${HOME}/${MAIN}');\n`,
    EXECUTABLE,
  );

  const prefix = await installPinned('glibc', architecture);
  const from = join(prefix, `${architecture.gnu}-conda-linux-gnu/sysroot/lib64`);
  const loader = basename(architecture.loader);
  for (const name of new Set([loader, ...glibc.libraries])) {
    const path = join(system, name === loader ? architecture.loader : `lib64/${name}`);
    put(path, readFileSync(join(from, name)), EXECUTABLE);
    await strip([path], architecture);
  }
  // Where the loader also looks, so that Node starts even without /proc.
  link(join(system, 'usr/lib64'), 'lib/postern/node/lib');
  const added = installedIn(prefix).map((installed) => condaComponent(installed, prefix));
  for (const [name, text] of inventoryFiles([...components, ...added])) {
    put(join(system, 'usr/share/doc/postern', name), text);
  }

  const users = ['root:x:0:0::/', `postern:x:${USER}:${USER}::${DATA}`];
  put(join(system, 'etc/passwd'), users.map((user) => `${user}:/sbin/nologin\n`).join(''));
  put(join(system, 'etc/group'), `root:x:0:\npostern:x:${USER}:\n`);
  put(join(system, 'etc/nsswitch.conf'), 'hosts: files dns\n');
  for (const empty of ['tmp', 'var/lib']) mkdirSync(join(system, empty), { recursive: true });
  openFolders(system);
  chmodSync(join(system, 'tmp'), 0o1777);
  return added;
}

/**
 * @param {string} layout
 * @param {import('./program.js').Program} program
 * @param {Buffer[]} tars
 */
function writeLayout(layout, { folder, architecture }, tars) {
  const { version, description, license } = manifestIn(folder);
  const platform = { architecture: architecture.name, os: 'linux' };
  const created = new Date(releaseTime() * 1000).toISOString();
  const putJson = (/** @type {string} */ name, /** @type {unknown} */ value) =>
    put(join(layout, name), JSON.stringify(value));
  const pathOf = (/** @type {{ digest: string }} */ { digest }) =>
    `blobs/${digest.replace(':', '/')}`;
  const store = (/** @type {string} */ type, /** @type {string | Buffer} */ content) => {
    const digest = `sha256:${sha256(content)}`;
    put(join(layout, pathOf({ digest })), content);
    return { mediaType: `${OCI}.${type}`, digest, size: Buffer.byteLength(content) };
  };

  const layers = tars.map((tar) => store('layer.v1.tar+gzip', gzip(tar, 6)));
  const settings = {
    created,
    ...platform,
    config: {
      User: `${USER}:${USER}`,
      Entrypoint: ['/usr/bin/postern'],
      Cmd: ['gate'],
      Env: ['PATH=/usr/bin', `POSTERN_DATA=${DATA}`],
      WorkingDir: DATA,
      Volumes: { [DATA]: {} },
      Labels: {
        'org.opencontainers.image.title': 'Postern',
        'org.opencontainers.image.description': description,
        'org.opencontainers.image.version': version,
        'org.opencontainers.image.licenses': license,
      },
    },
    rootfs: { type: 'layers', diff_ids: tars.map((tar) => `sha256:${sha256(tar)}`) },
    history: tars.map(() => ({ created, created_by: 'npm run release' })),
  };
  const config = store('config.v1+json', JSON.stringify(settings));
  const manifest = { schemaVersion: 2, mediaType: `${OCI}.manifest.v1+json`, config, layers };

  // Under "localhost", so that an engine that lacks the image asks no registry for a stranger's.
  const name = `localhost/postern:${version}`;
  const annotations = {
    'io.containerd.image.name': name,
    'org.opencontainers.image.ref.name': name,
  };
  putJson('oci-layout', { imageLayoutVersion: '1.0.0' });
  putJson('index.json', {
    schemaVersion: 2,
    mediaType: `${OCI}.index.v1+json`,
    manifests: [{ ...store('manifest.v1+json', JSON.stringify(manifest)), platform, annotations }],
  });
  // What `docker load` reads, unless it keeps its images in containerd.
  putJson('manifest.json', [
    { Config: pathOf(config), RepoTags: [name], Layers: layers.map(pathOf) },
  ]);
}
