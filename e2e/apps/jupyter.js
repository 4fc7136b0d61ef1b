// A real JupyterLab with one notebook, whose only cell is empty.

import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startListener } from '../../dist/bench/siege/listener.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { recipe } from './fixtures.js';

export const NOTEBOOK = 'plans.ipynb';

const EMPTY = {
  nbformat: 4,
  nbformat_minor: 4,
  metadata: { kernelspec: { name: 'python3', display_name: 'Python 3' } },
  cells: [{ cell_type: 'code', source: [], metadata: {}, outputs: [], execution_count: null }],
};
/** What `jupyter-lab password` makes of the account's password. */
const PASSWORD_HASH =
  'argon2:$argon2id$v=19$m=10240,t=10,p=8$5AuHnpI+5j2f51o7L3wBbg$7miSv/kypKSb7xsXvD/7TBWYcvdS11ej0uG5IOgDMP0';
const NO_CALLING_HOME = [
  '--LabApp.news_url=None',
  '--LabApp.extension_manager=readonly',
  '--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate',
];

export async function startJupyter(folder) {
  const [port, notebook] = [await reservePort(), join(folder, NOTEBOOK)];
  await writeFile(notebook, JSON.stringify(EMPTY));
  const command = [
    ...['env', `HOME=${folder}`],
    ...recipe(/^jupyter-lab /)
      .trim()
      .split(' '),
    ...['--allow-root', '--ip=127.0.0.1', `--port=${port}`, `--ServerApp.root_dir=${folder}`],
    `--PasswordIdentityProvider.hashed_password=${PASSWORD_HASH}`,
    ...NO_CALLING_HOME,
  ];
  return { ...(await startListener(command, port)), stored: () => readFile(notebook, 'utf8') };
}
