// The tarball, installed in an empty folder.

import { execFile } from 'node:child_process';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@playwright/test';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { listFiles } from '../../scripts/lib/files.js';
import { root } from '../../scripts/lib/paths.js';
import { startDirectory } from './directory.js';
import { runTool } from './sites.js';

const run = promisify(execFile);
let project, command, unpacked, manifest;

test.beforeAll(async () => {
  const installed = await installedPackage();
  command = installed.command;
  project = await mkdtemp(join(installed.folder, 'project-'));
  unpacked = join(installed.folder, 'node_modules/postern');
  manifest = JSON.parse(await readFile(join(unpacked, 'package.json'), 'utf8'));
});

test('the command earns its way through a gate', async () => {
  expect((await run(command, ['--version'])).stdout).toBe(`${manifest.version}\n`);
  const site = await startGuardedSite({ price: 4 });
  try {
    const { stdout } = await run(command, ['fetch', `http://127.0.0.1:${site.port}/`]);
    expect(stdout).toContain('</html>');
    expect([site.issuances(), site.atSite.length]).toEqual([1, 1]);
  } finally {
    await site.close();
  }
});

test('every export works, and has its types', async () => {
  const program = `
    import { once } from 'node:events';
    import { createServer } from 'node:http';
    import type { AddressInfo } from 'node:net';
    import { Postern } from 'postern';
    import { solve, verify } from 'postern/equix';
    import { lookup } from 'postern/lookup';
    import manifest from 'postern/package.json' with { type: 'json' };
    import { createGate } from 'postern/service';

    const gate = await createGate({ data: 'gate', mode: 'siege', price: 4 });
    const server = createServer((request, response) =>
      gate(request, response, () => response.end('hello')));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const origin = 'http://127.0.0.1:' + (server.address() as AddressInfo).port;
    const body = await (await new Postern({ origin }).fetch('/')).text();
    server.close().closeAllConnections();
    await gate.close();

    const challenge = new TextEncoder().encode('any bytes');
    const verdict = await verify(challenge, (await solve(challenge))[0]);
    const { published } = await lookup(process.argv[2], { directories: [process.argv[3]] });
    console.log([manifest.name, body, verdict, published].join(' '));

    export const mistakes = () => [
      // @ts-expect-error
      new Postern({}),
      // @ts-expect-error
      solve('text'),
      // @ts-expect-error
      lookup('address', {}),
      // @ts-expect-error
      createGate({ data: 'gate', mode: 'panic' }),
    ];`;
  for (const path of Object.keys(manifest.exports)) {
    expect(program).toContain(`from '${path.replace('.', 'postern')}'`);
  }
  await writeFile(join(project, 'main.ts'), program);
  const nodeTypes = ['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')];
  const target = ['--module', 'nodenext', '--target', 'es2023', '--lib', 'es2023'];
  await runTool(project, 'tsc', '--strict', ...target, ...nodeTypes, 'main.ts');

  const directory = await startDirectory();
  try {
    const args = ['main.js', directory.listed.address, directory.origin];
    const { stdout } = await run(process.execPath, args, { cwd: project });
    expect(stdout).toBe('postern hello ok true\n');
  } finally {
    await directory.close();
  }
});

// Running the command does not reach what is loaded late, such as the client for Redis.
test('the code imports the declared dependencies and no others', async () => {
  const imported = new Set();
  for (const file of listFiles(unpacked).filter((it) => /^dist\/(sdk|service).*\.js$/.test(it))) {
    const code = await readFile(join(unpacked, file), 'utf8');
    const imports = /(?:^(?:import|export) (?:.* from )?|\bimport\()'((?:@[\w-]+\/)?\w[^/']*)/gm;
    for (const [, name] of code.matchAll(imports)) if (!isBuiltin(name)) imported.add(name);
  }
  expect([...imported].sort()).toEqual(Object.keys(manifest.dependencies));
});

test('it holds no tests or build tools, and runs nothing when installed', () => {
  const unwanted = /(^|\/)(tests?|e2e|bench|scripts|vectors)\/|\.(test\.js|spec\.js|map|rs)$/;
  expect(listFiles(unpacked).filter((file) => unwanted.test(file))).toEqual([]);
  expect(Object.keys(manifest.scripts).filter((name) => /install$/.test(name))).toEqual([]);
});
