// The manual's sample headers and bodies, against what a real gate and client send.

import { expect } from '@playwright/test';
import { Postern } from '#sdk/index.js';
import { ROUTES } from '#sdk/wire/names.js';

const originOf = ({ fixtures }) => `http://127.0.0.1:${fixtures.guarded.port}`;
const clientAt = (workspace) => new Postern({ origin: originOf(workspace) });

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
    async run(workspace, { text }) {
      const { headers } = await fetch(originOf(workspace));
      const [first, second] = headers.get('www-authenticate').split(/, (?=PrivateToken)/);
      expectLike(`${first}, ${second}`, text);
    },
  },
  {
    is: /"issuer-request-uri"/,
    async run(workspace, { text }) {
      const listed = await (await fetch(originOf(workspace) + ROUTES.directory)).json();
      listed['token-keys'].length = 1;
      expectLike(JSON.stringify(listed), JSON.stringify(JSON.parse(text)));
    },
  },
  {
    is: /^\{ "seed"/,
    async run(workspace, { text }) {
      const quote = await fetch(originOf(workspace) + ROUTES.work);
      expectLike(await quote.text(), JSON.stringify(JSON.parse(text)));
    },
  },
  {
    is: /^Postern-Work: /,
    async run(workspace, { text }) {
      await clientAt(workspace).stock(1);
      const { headers } = workspace.fixtures.guarded.atGate.findLast(
        ({ url }) => url === ROUTES.issue,
      );
      expectHeadersLike((name) => headers[name], text);
    },
  },
  {
    is: /^Postern-Grant: .*subject=/,
    async run(workspace, { text }) {
      workspace.fixtures.grant = text.replace('Postern-Grant:', '').trim();
      const client = clientAt(workspace);
      await client.fetch('/login');
      expect(await client.balance('member')).toBe(Number.parseInt(workspace.fixtures.grant, 10));
    },
  },
  {
    is: /^Postern-Grant: .*sealed=/,
    async run(workspace, { text }) {
      const { headers } = await clientAt(workspace).fetch('/login');
      expectHeadersLike((name) => headers.get(name), text);
    },
  },
  {
    is: /^Set-Cookie: postern=/,
    async run(workspace, { text }) {
      const token = (await workspace.run(`postern tokens ${originOf(workspace)} --count 1`)).trim();
      const { headers } = await fetch(originOf(workspace), { headers: { 'postern-token': token } });
      expectHeadersLike((name) => headers.get(name), text);
    },
  },
];
