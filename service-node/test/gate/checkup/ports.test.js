/** The ways round a gate that a torrc can hold. Only the file is read: no address is contacted. */

import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkTorrc } from '#service/gate/checkup/tor.js';
import { scratchFolder } from '../../support/folder.js';

const local = (port, host = '127.0.0.1') => ({ host, port });
const TLS = { listenTls: local(8443) };
const APPROVED = /^ok .*leads to the gate.*\nok .*switched on$/;

/** `80 8080` stands for a port's line, and `/name` begins another service. */
async function verdict(lines, more) {
  const folder = scratchFolder();
  const expand = (line) => {
    if (/^\d/.test(line)) return `HiddenServicePort ${line}`;
    if (!/^\/[a-z]+$/.test(line)) return line;
    return `HiddenServiceDir ${folder}${line}\nHiddenServicePoWDefensesEnabled 1`;
  };
  const torrc = join(folder, 'torrc');
  writeFileSync(torrc, ['/site', ...lines].map(expand).join('\n'));
  const usual = { upstream: new URL('http://127.0.0.1:3000'), listen: local(8080) };
  const found = await checkTorrc({ ...usual, data: folder, torrc, ...more });
  return found.map(({ level, text }) => `${level} ${text.replaceAll(folder, '')}`).join('\n');
}

test.each([
  [['80 8080', '443 8443'], TLS],
  [['443 8443'], { ...TLS, listen: undefined }],
  [['80 8080', '8080', '8443', '22'], TLS],
  [['80 localhost:8080', '81 127.1:8080', '82 [::ffff:127.0.0.1]:8080'], {}],
  [['80 [0:0::1]:8080', '8080 ::1'], { listen: local(8080, '::1') }],
  [['80 127.0.0.2:8080'], { listen: local(8080, '0.0.0.0') }],
  [['80 8080', '/blog', '80 4000', '22'], {}],
  [['80 3000', '/HiddenServiceDir', '/again', '80 8080'], {}],
])('%j is approved', async (lines, more) => {
  expect(await verdict(lines, more)).toMatch(APPROVED);
});

test.each([
  [['80 8080', '443 4443'], {}, /^fail port 443 .* to 127.0.0.1:4443, past the gate.*--listen-tls/],
  [['80 8080', '443'], {}, /^fail port 443 .* to 127.0.0.1:443, past the gate/],
  [['80 8080', '443 unix:/run/web'], TLS, /^fail port 443 .*Point it at 127.0.0.1:8443/],
  [['80 8080', '443 8080'], {}, /^fail port 443 .*speaks plain HTTP, and browsers speak TLS/],
  [['80 8443', '443 8080'], TLS, /^fail port 80 .*gate speaks TLS.*\nfail port 443 /],
  [['80', '443 8443'], { ...TLS, listen: undefined }, /^fail port 80 .*past the gate.*--listen\n/],
  [['80 8080', '80 9000'], {}, /^fail port 80 .* also leads to 127.0.0.1:9000.*at random/],
  [['80 8080', '80 3000'], {}, /^fail port 80 .* also leads to 127.0.0.1:3000/],
  [['80 8080', '3000'], {}, /^fail port 3000 .* straight to the site/],
  [['80 8080', '22 0.0.0.0:3000'], {}, /^fail port 22 .* straight to the site/],
  [['80 8080', 'hiddenservicepo 81 LOCALHOST:3000'], {}, /^fail port 81 .* straight to the site/],
  [['81 8080', '80 [::1]:8080'], { listen: local(8080, '0.0.0.0') }, /^fail port 80 .*past the/],
])('%j fails, and is not said to lead to the gate', async (lines, more, fault) => {
  const said = await verdict(lines, more);
  expect(said).toMatch(fault);
  expect(said).not.toMatch(/^ok .*leads to the gate/m);
});

test.each([
  [['80 8080'], TLS, /^fail no onion service .* "HiddenServicePort 443 127.0.0.1:8443"/m],
  [['80 8080', '8000 9000'], {}, /^warn port 8000 .*past the gate. If it serves the site/m],
  [['80 8080', '22 [::1]:3000'], {}, /^warn port 22 .*may be the site/m],
  [['80 8080', '/old', '80 3000'], {}, /^warn port 80 of \/old leads straight to the site/m],
  [['80 8080', 'HiddenServiceD /old', '3000'], {}, /^warn port 3000 of \/old leads straight/m],
  [['80 8080', '/old', '80 web:3000'], {}, /^warn port 80 of \/old .*may be the site/m],
  [['80 8080', '/old', '443'], { upstream: new URL('http://localhost') }, /^warn port 443 .*may/m],
  [['80 192.0.2.7:8080'], { listen: local(8080, '::') }, /^warn .*no address of this host/m],
  [['80 3000'], { listen: undefined, onion: true }, /^warn port 80 .*straight to the site/],
  [['80 4000'], { listen: undefined, onion: true }, /^ok no service .* leads to the site$/],
  [['80 8080'], { upstream: undefined }, /^fail .*with --check serves no site/],
  [['80 81', '443 444'], { upstream: undefined }, /^warn .* 443 to 127.0.0.1:444. See that/m],
])('%j is reported', async (lines, more, finding) => {
  expect(await verdict(lines, more)).toMatch(finding);
});

test('with the PROXY line, a port that goes round the gate is named once, for that', async () => {
  const lines = ['80 8080', '443 4443', 'HiddenServiceExportCircuitID haproxy'];
  expect(await verdict(lines, { proxyProtocol: true })).toMatch(
    /^fail port 443 .*past the gate.*\nok .*switched on$/,
  );
  expect(await verdict(lines, { listenTls: local(4443), proxyProtocol: true })).toMatch(APPROVED);
});

test("a link to the site's socket is seen through", async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'run'));
  writeFileSync(join(folder, 'run', 'site'), '');
  symlinkSync(join(folder, 'run', 'site'), join(folder, 'link'));
  const upstream = new URL(`unix:${folder}/run/site`);
  expect(await verdict(['80 8080', `81 unix:${folder}/link`], { upstream })).toMatch(
    /^fail port 81 .*straight to the site/,
  );
});

test.each(['app', '192.0.2.7'])(
  'a wildcard listener is not taken for the site at %s',
  async (host) => {
    const plan = { listen: local(8080, '0.0.0.0'), upstream: new URL(`http://${host}:8080`) };
    const straight = `80 ${host}:8080`;
    for (const lines of [[straight], [straight, '81 8080']]) {
      const said = await verdict(lines, plan);
      expect(said).toMatch(/^fail port 80 .*straight to the site/m);
      expect(said).not.toMatch(/^ok .*leads to the gate/m);
    }
    expect(await verdict(['80 8080'], plan)).toMatch(APPROVED);
    expect(await verdict(['80 web:8080'], plan)).toMatch(
      /^warn .*and not the site\nok .*switched on$/,
    );
  },
);

test('a service whose address cannot be read is not passed over', async () => {
  const site = `${'a'.repeat(56)}.onion`;
  expect(await verdict(['80 8080', '/old', '80'], { site })).toMatch(
    /^skip cannot look into \/old/m,
  );
});
