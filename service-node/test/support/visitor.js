/** A browser without script: it keeps cookies, and nothing more. */

import { ask, NAVIGATION } from './http.js';

/** Only ever a `Host`. Its key is all zeros. */
export const ONION = `${'a'.repeat(51)}m2dqd.onion`;

export class Visitor {
  constructor(gate, cookies = {}) {
    this.gate = gate;
    this.jar = new Map(Object.entries(cookies));
  }

  get cookie() {
    return Array.from(this.jar, (pair) => pair.join('=')).join('; ');
  }

  async open(path = '/', { headers, ...options } = {}) {
    const all = { ...NAVIGATION, host: ONION, cookie: this.cookie, ...headers };
    const reply = await ask(this.gate, path, { ...options, headers: all });
    for (const cookie of reply.headers['set-cookie'] ?? []) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(cookie);
      if (/max-age=0|expires=.*1970/i.test(cookie)) this.jar.delete(name);
      else this.jar.set(name, value);
    }
    return reply;
  }

  /** The lane in which a request is served, or else why it is refused. */
  async laneAt(path, options) {
    const { counts } = this.gate.core.policy.lanes;
    const before = structuredClone(counts);
    const { code } = await this.open(path, options);
    return code ?? Object.keys(counts).find((it) => counts[it].admitted > before[it].admitted);
  }
}
