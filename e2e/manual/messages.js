// The manual's sample headers and bodies, against what a real gate and client send.

import { expect } from '@playwright/test';
import { Postern } from '#sdk/index.js';
import { ROUTES } from '#sdk/wire/names.js';

const originOf = ({ world }) => `http://127.0.0.1:${world.guarded.port}`;
const clientAt = (desk) => new Postern({ origin: originOf(desk) });

/** In a sample, `<words>` and `...` stand for base64url or a sealed value, and any number for another. */
function expectLike(actual, sample) {
  const pattern = sample
    .trim()
    .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    .replace(/<\w+>|(\\\.){3}|\d+/g, (part) => (/^\d/.test(part) ? '\\d+' : '[\\w.=-]+'));
  expect(actual).toMatch(new RegExp(`^${pattern}$`));
}

function expectHeadersLike(read, sample) {
  for (const [, name, value] of sample.matchAll(/^([\w-]+): (.+)$/gm)) {
    expectLike(read(name.toLowerCase()), value);
  }
}

export const MESSAGES = [
  {
    is: /^PrivateToken challenge=/,
    async run(desk, { text }) {
      const { headers } = await fetch(originOf(desk));
      const [first, second] = headers.get('www-authenticate').split(/, (?=PrivateToken)/);
      expectLike(`${first}, ${second}`, text);
    },
  },
  {
    is: /"issuer-request-uri"/,
    async run(desk, { text }) {
      const listed = await (await fetch(originOf(desk) + ROUTES.directory)).json();
      listed['token-keys'].length = 1;
      expectLike(JSON.stringify(listed), JSON.stringify(JSON.parse(text)));
    },
  },
  {
    is: /^\{ "seed"/,
    async run(desk, { text }) {
      const quote = await fetch(originOf(desk) + ROUTES.work);
      expectLike(await quote.text(), JSON.stringify(JSON.parse(text)));
    },
  },
  {
    is: /^Postern-Work: /,
    async run(desk, { text }) {
      await clientAt(desk).stock(1);
      const { headers } = desk.world.guarded.atGate.findLast(({ url }) => url === ROUTES.issue);
      expectHeadersLike((name) => headers[name], text);
    },
  },
  {
    is: /^Postern-Grant: .*subject=/,
    async run(desk, { text }) {
      desk.world.grant = text.replace('Postern-Grant:', '').trim();
      const client = clientAt(desk);
      await client.fetch('/login');
      expect(await client.balance('member')).toBe(Number.parseInt(desk.world.grant, 10));
    },
  },
  {
    is: /^Postern-Grant: .*sealed=/,
    async run(desk, { text }) {
      const { headers } = await clientAt(desk).fetch('/login');
      expectHeadersLike((name) => headers.get(name), text);
    },
  },
  {
    is: /^Set-Cookie: postern=/,
    async run(desk, { text }) {
      const token = (await desk.run(`postern tokens ${originOf(desk)} --count 1`)).trim();
      const { headers } = await fetch(originOf(desk), { headers: { 'postern-token': token } });
      expectHeadersLike((name) => headers.get(name), text);
    },
  },
];
