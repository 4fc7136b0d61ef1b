// Loaded into a relay's process: records what it sends on its links, and loses some of it.

import { appendFileSync, readFileSync } from 'node:fs';
import { Link } from '#sdk/relay/link.js';

const { TAP_FILE, LOSS_FILE } = process.env;
const { send } = Link.prototype;

Link.prototype.send = function (packet) {
  const isLost = Math.random() < Number(readFileSync(LOSS_FILE, 'utf8'));
  appendFileSync(TAP_FILE, `${Number(isLost)} ${Buffer.from(packet).toString('base64')}\n`);
  if (!isLost) send.call(this, packet);
};
