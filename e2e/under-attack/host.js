// An operator's host in a scratch folder: real tor and nginx, and a stand-in for systemctl.

import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { commandsOf, substitute } from '../../dist/e2e/support/manual.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { Shell } from '../../dist/e2e/support/shell.js';

export const FRONT_PAGE = 'The front page, from nginx';
const FOLDERS = ['/etc/tor', '/etc/systemd/system', '/var/lib/tor', '/usr/bin', '/nginx'];

export class Host {
  #root;
  #places;
  #shell;
  #reloads = { tor: 0, nginx: 0 };
  /** What systemctl knows by name: `tor`, `nginx` and `postern`. */
  services = {};

  static async open(root) {
    const host = new Host();
    host.#root = root;
    host.#places = { '/etc/': `${root}/etc/`, '/var/': `${root}/var/` };
    for (const port of [80, 8080, 8081, 9050]) {
      host.#places[`127.0.0.1:${port}`] = `127.0.0.1:${await reservePort()}`;
    }
    for (const folder of FOLDERS) await mkdir(join(root, folder), { recursive: true });
    host.#shell = new Shell(root, join(root, 'usr/bin'), { npm_config_prefix: join(root, 'usr') });
    return host;
  }

  /** The text with this host's paths and ports, which is all that differs from the page. */
  localize(text) {
    return substitute(text, this.#places);
  }

  read(path) {
    return readFile(this.localize(path), 'utf8');
  }

  write(path, text) {
    return writeFile(this.localize(path), text);
  }

  /** Runs a shell block, and resolves to what each command printed. */
  async follow(block) {
    const printed = [];
    for (const command of commandsOf(block)) {
      const [, tarball] = /^npm install --global \.\/(\S+)$/.exec(command) ?? [];
      if (tarball) await this.#install(tarball);
      else if (command.startsWith('systemctl ')) await this.#systemctl(command);
      else printed.push(await this.#shell.run(this.localize(command)));
    }
    return printed;
  }

  async startNginx() {
    const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
    await writeFile(
      join(this.#root, 'nginx/nginx.conf'),
      this.localize(`daemon off; pid pid; user ${userInfo().username}; error_log stderr notice;
      events {}
      http {
        ${temporary.map((name) => `${name}_temp_path ${name};`).join(' ')}
        access_log off;
        default_type text/html;
        keepalive_timeout 1h;
        server { listen 127.0.0.1:80; return 200 "${FRONT_PAGE}"; }
      }`),
    );
    this.services.nginx = this.#shell.start('nginx -p "$PWD/nginx" -c nginx.conf -e stderr');
    await this.services.nginx.says(/start worker process/);
  }

  /** As on Debian, a defaults file has all but the operator's lines. Ours names the private network. */
  async startTor(network) {
    const defaults = `DataDirectory /var/lib/tor
      SocksPort 127.0.0.1:9050
      Log [rend]info notice stdout
      __OwningControllerProcess ${process.pid}`;
    await this.write('/etc/tor/defaults', `${network.torrc}${this.localize(defaults)}\n`);
    const command = 'tor --defaults-torrc /etc/tor/defaults -f /etc/tor/torrc';
    this.services.tor = this.#shell.start(this.localize(command));
    await this.services.tor.says(/Uploading hidden service descriptor: finished with status 200/);
  }

  close() {
    return this.#shell.close();
  }

  /** No registry can be reached here, so the tarball's one installation is linked into the prefix. */
  async #install(tarball) {
    const { folder, command } = await installedPackage();
    const installed = join(folder, 'node_modules/postern');
    const { name, version } = JSON.parse(await readFile(join(installed, 'package.json'), 'utf8'));
    if (tarball !== `${name}-${version}.tgz`) throw new Error(`npm packs no ${tarball}`);
    const linked = join(this.#root, 'usr/lib/node_modules', name);
    await mkdir(dirname(linked), { recursive: true });
    await symlink(installed, linked);
    await symlink(command, join(this.#root, 'usr/bin/postern'));
  }

  async #systemctl(command) {
    const [, verb, name] = /^systemctl (.+) (\S+)$/.exec(command);
    const service = this.services[name];
    if (verb === 'reload' && name !== 'postern') {
      process.kill(service.pid, 'SIGHUP');
      await this.#reloaded(name);
    } else if (verb === 'reload') {
      await this.#shell.run(`MAINPID=${service.pid}; ${await this.#unitLine(name, 'ExecReload')}`);
      await service.says(/reloaded the settings/);
    } else if (verb === 'enable --now') {
      this.services[name] = this.#shell.start(await this.#unitLine(name, 'ExecStart'));
      await this.services[name].says(/listening on http\S+ in/);
    } else if (verb === 'disable --now') {
      const status = await service.stop('SIGTERM');
      if (status !== 0) throw new Error(`${name} exited with ${status}:\n${service.output()}`);
    } else {
      throw new Error(`nothing stands in for: ${command}`);
    }
  }

  #reloaded(name) {
    const sign = { tor: 'Received reload signal', nginx: 'exited with code 0' }[name];
    return this.services[name].says(new RegExp(`(${sign}[^]*?){${++this.#reloads[name]}}`));
  }

  /** From the unit that the page installed. */
  async #unitLine(name, key) {
    const unit = await this.read(`/etc/systemd/system/${name}.service`);
    return this.localize(new RegExp(`^${key}=(.+)$`, 'm').exec(unit)[1]);
  }
}
