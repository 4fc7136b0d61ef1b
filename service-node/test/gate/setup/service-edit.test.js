import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requireRevertible } from '#service/gate/setup/conflicts.js';
import { editsFor, rolesOfPorts } from '#service/gate/setup/service-edit.js';
import { servicesOf } from '#service/gate/setup/services.js';
import { applyEdits, revertEdit } from '#service/tor/torrc-editor.js';
import { parseEntries } from '#service/tor/torrc-reader.js';

const local = (port) => ({ host: '127.0.0.1', port });
const [GATE, TLS_GATE] = [local(7480), local(7481)];

const read = (text) =>
  servicesOf(
    parseEntries(String(text)).map((entry) => ({ ...entry, file: 'torrc' })),
    '/',
  );
const serviceWith = (...ports) =>
  ['HiddenServiceDir /a', ...ports.map((port) => `HiddenServicePort ${port}`), ''].join('\n');
const rolesOf = (text, hasCertificate) => rolesOfPorts(read(text)[0].service, 80, hasCertificate);

function gated(text, { index = 0, proofOfWork = true } = {}) {
  const { service, section } = read(text)[index];
  const roles = rolesOfPorts(service, 80, true);
  const ports = { listen: GATE, listenTls: TLS_GATE, proxyProtocol: roles.others.length === 0 };
  const edit = editsFor(section, roles, ports, proofOfWork).get('torrc');
  const file = applyEdits(Buffer.from(text), [{ ...edit, owner: 'postern' }]);
  return { text: String(file), added: edit.add[0].lines, roles };
}

test.each([
  [['80'], false, { site: local(80), plain: [80], others: [] }],
  [['80 unix:/run/a', '8080 unix:/run/a'], false, { site: { path: '/run/a' }, plain: [80, 8080] }],
  [['80 3000', '80 localhost:3000', '443 3000'], true, { plain: [80, 443], tls: [] }],
  [['80', '443', '22'], false, { plain: [80], others: [{ virtual: 443 }, { virtual: 22 }] }],
  [['80', '443'], true, { site: local(443), siteSpeaksTls: true, plain: [80], tls: [443] }],
])('the ports %j, with a certificate: %s', (ports, hasCertificate, expected) => {
  expect(rolesOf(serviceWith(...ports), hasCertificate)).toMatchObject(expected);
});

test('a service that is no web site is left, and one that a gate would break is refused', () => {
  expect(rolesOf(serviceWith('22'), false)).toBeUndefined();
  expect(() => rolesOf(serviceWith('443'), false)).toThrow('--tls-cert');
  expect(() => rolesOf(serviceWith('443 unix:/run/a'), true)).toThrow('Unix socket');
  expect(() => rolesOf(serviceWith('80 81', '80 82'), false)).toThrow('load balancer');
});

test("the operator's limits are kept, and a tor without proof of work is not asked for it", () => {
  const own = 'HiddenServiceEnableIntroDoSRate 9\nhiddenservicemaxstreams 9\n';
  expect(gated(serviceWith('80') + own, { proofOfWork: false }).added).toEqual([
    'HiddenServicePort 80 127.0.0.1:7480',
    'HiddenServiceExportCircuitID haproxy',
  ]);
});

test('of any services, one leads to the gate afterwards, and no other port gets a PROXY line', () => {
  const lines = fc.shuffledSubarray([
    'HiddenServicePort 22',
    'hiddenserviceport 443 8443',
    'HiddenServicePort 81 \\\n 3000',
    'HiddenServicePoWDefensesEnabled 0',
    'HiddenServicePoWDefensesEnabled 1',
    'HiddenServiceExportCircuitID none',
    'HiddenServiceMaxStreams 5',
    '#HiddenServicePort 80 9',
    'SocksPort 0',
  ]);
  const service = fc
    .tuple(lines, fc.nat())
    .map(([others, at]) =>
      others.toSpliced(at % (others.length + 1), 0, 'HiddenServicePort 80 3000').join('\n'),
    );
  const property = fc.property(fc.array(service, { minLength: 1 }), fc.nat(), (bodies, choice) => {
    const torrc = bodies.map((body, at) => `HiddenServiceDir /${at}\n${body}`).join('\n');
    const index = choice % bodies.length;
    const { text, added } = gated(torrc, { index });
    const [before, after] = [torrc, text].map((it) => read(it).map(({ service }) => service));
    expect(after.toSpliced(index, 1)).toEqual(before.toSpliced(index, 1));

    const targets = { 22: local(22), 80: GATE, 81: GATE, 443: TLS_GATE };
    const numbers = before[index].ports.map(({ virtual }) => virtual).sort();
    const { ports, sendsProxyLine, proofOfWork } = after[index];
    expect(ports.map(({ virtual }) => virtual).sort()).toEqual(numbers);
    for (const { virtual, target } of ports) expect(target).toEqual(targets[virtual]);
    expect([sendsProxyLine, proofOfWork]).toEqual([!numbers.includes(22), true]);

    const restored = revertEdit(Buffer.from(text), 'postern', added);
    expect(String(restored)).toBe(torrc);
    requireRevertible({ keys: `/${index}`, added }, [GATE, TLS_GATE], read(text), read(restored));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

describe('undoing after the operator has', () => {
  const { text, added } = gated(serviceWith('80 3000'));
  const undoing = (now) => () => {
    const after = revertEdit(Buffer.from(now), 'postern', added);
    requireRevertible({ keys: '/a', added }, [GATE], read(now), read(after));
  };

  test.each([
    ['led a further service to the gate', `${text}${serviceWith('80 7480')}`, 'gate that has gone'],
    ["removed setup's comments", text.replace(/ # added.*/g, ''), 'gate that has gone'],
    ['deleted the old line', text.replace(/^# replaced.*\n/m, ''), 'would lead nowhere'],
    ['led the port elsewhere', text.replace('7480', '4000'), 'share the port'],
    ["removed the PROXY line's comment", text.replace(/(?<=haproxy).*/, ''), 'PROXY line'],
  ])('%s is refused', (_, now, reason) => {
    expect(undoing(now)).toThrow(reason);
  });

  test.each([
    ['put the old file back', serviceWith('80 3000')],
    ['rewritten the service', serviceWith('80 4000', '80 4001')],
    ['led the only line to the site', text.replace(/^# replaced.*\n/m, '').replace('7480', '3000')],
    ['removed the service', ''],
  ])('%s goes ahead', (_, now) => {
    expect(undoing(now)).not.toThrow();
  });
});
