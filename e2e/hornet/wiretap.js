// Loaded into a relay's process: records what it sends on its links, and loses some of it.
// It also loses some of what clients send it, since their processes are left as they are.

import { appendFileSync, readFileSync } from 'node:fs';
import { Link } from '#sdk/relay/link.js';
import { Clients } from '#service/relay/clients.js';

const { TAP_FILE, LOSS_FILE } = process.env;
const { send } = Link.prototype;
const { attach } = Clients.prototype;
const losesOne = () => Math.random() < Number(readFileSync(LOSS_FILE, 'utf8'));

Link.prototype.send = function (packet) {
  const isLost = losesOne();
  appendFileSync(TAP_FILE, `${Number(isLost)} ${Buffer.from(packet).toString('base64')}\n`);
  if (!isLost) send.call(this, packet);
};

Clients.prototype.attach = function (id, link) {
  attach.call(this, id, link);
  const { onPacket } = link;
  link.onPacket = (packet) => losesOne() || onPacket(packet);
};
