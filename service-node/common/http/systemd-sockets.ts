/** The listening sockets that systemd opens for a service, and holds while it restarts: sd_listen_fds(3). */

import { fstatSync, readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { formatEndpoint } from './endpoint.js';

const FIRST_FD = 3;

export function socketsFromSystemd(): { fd: number; address: string }[] {
  const { LISTEN_PID, LISTEN_FDS } = process.env;
  if (Number(LISTEN_PID) !== process.pid) return [];
  const fds = Array.from({ length: Number(LISTEN_FDS) }, (_, index) => FIRST_FD + index);
  return fds.map((fd) => ({ fd, address: unixAddressOf(fd) ?? tcpAddressOf(fd) }));
}

/** Node cannot tell a Unix socket's path, but the kernel lists it by inode. */
function unixAddressOf(fd: number): string | undefined {
  const row = new RegExp(`^(?:\\S+ +){6}${fstatSync(fd).ino} (.+)$`, 'm');
  const path = row.exec(readFileSync('/proc/self/net/unix', 'utf8'))?.[1];
  return path && formatEndpoint({ path });
}

/** The wrapper is never read or closed, so the descriptor stays as it was. */
function tcpAddressOf(fd: number): string {
  const found = new Socket({ fd, readable: false, writable: false }).address();
  if (!('port' in found)) throw new Error(`socket ${fd} from systemd has no address to listen on`);
  return formatEndpoint({ host: found.address, port: found.port });
}
