/** examples/monitoring/, against real Prometheus. */

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openAdmin } from '#service/gate/admin/admin.js';
import { STATES } from '#service/gate/admin/verdict.js';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { ask, NAVIGATION } from '../../support/http.js';
import { lacks } from '../../support/programs.js';

const EXAMPLES = join(import.meta.dirname, '../../../../examples/monitoring');
const example = (name) => readFileSync(join(EXAMPLES, name), 'utf8');
const eventually = (check) => vi.waitFor(check, { interval: 200, timeout: 40_000 });

function promtool(args, input) {
  const { status, stdout, stderr } = spawnSync('promtool', args, { input, encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
}

/** A series is a name and promtool's notation for its values, a minute apart. */
function ruleTest(alert, series, firingAt, quietAt, labels = {}) {
  const rule = example('postern-alerts.yml').split(`alert: ${alert}\n`)[1];
  const [[, severity], [, summary]] = [/severity: (\w+)/.exec(rule), /summary: (.+)/.exec(rule)];
  const fired = { exp_labels: { severity, ...labels }, exp_annotations: { summary } };
  const at = (alerts) => (minute) => ({
    eval_time: `${minute}m`,
    alertname: alert,
    exp_alerts: alerts,
  });
  return {
    interval: '1m',
    input_series: Object.entries(series).map(([series, values]) => ({ series, values })),
    alert_rule_test: [...firingAt.map(at([fired])), ...quietAt.map(at([]))],
  };
}

const BLIP_THEN_DOWN = '1 0 1 0 0 0 1';
const wait = (script) => `postern_newcomer_wait_seconds{script="${script}"}`;
const turnedAway = (lane) => `postern_lane_turned_away_total{lane="${lane}"}`;
const errors = (failed) => ({
  'postern_site_requests_total{outcome="served"}': '0+60x30',
  'postern_site_requests_total{outcome="failed"}': failed,
});
const RULE_TESTS = [
  [
    'PosternGateDown',
    { 'up{job="postern"}': BLIP_THEN_DOWN, 'up{job="other"}': '0x6' },
    [4],
    [1, 6],
    { job: 'postern' },
  ],
  ['PosternSiteDown', { postern_site_up: BLIP_THEN_DOWN }, [4], [1, 6]],
  ['PosternStoreFailing', { postern_store_writable: BLIP_THEN_DOWN }, [4], [1, 6]],
  ['PosternFlood', { postern_flood: '0 1 1 0' }, [2], [0, 3]],
  [
    'PosternHoldersRefused',
    {
      [turnedAway('work')]: '0+5x6 30x6',
      [turnedAway('member')]: '0 1x12',
      [turnedAway('unverified')]: '0+900x13',
    },
    [5],
    [2, 12],
    { lane: 'work' },
  ],
  [
    'PosternLongWait',
    { [wait('yes')]: '31x6 2', [wait('no')]: '60x7' },
    [6],
    [4, 7],
    { script: 'yes' },
  ],
  ['PosternLongWait', { [wait('yes')]: '2x6', [wait('no')]: '301x6' }, [6], [4], { script: 'no' }],
  ['PosternLongWait', { [wait('yes')]: '99x9', postern_site_up: '0x9' }, [], [8]],
  ['PosternLongWait', { [wait('yes')]: '99x9', postern_store_writable: '0x9' }, [], [8]],
  ['PosternSiteErrors', errors('0+30x30'), [15], [5]],
  ['PosternSiteErrors', errors('0+6x30'), [], [15]],
  ['PosternSiteErrors', { ...errors('0+30x30'), postern_site_up: '0x30' }, [], [15]],
  [
    'PosternLeftOpen',
    { 'postern_mode{mode="open"}': '1x61 0', 'postern_mode{mode="auto"}': '0x61 1x70' },
    [61],
    [59, 62, 130],
    { mode: 'open' },
  ],
  ['PosternRestarting', { postern_start_time_seconds: '1 2 3 4x30' }, [3], [2, 25]],
];

/** Prometheus with the example's settings, but for the gate's port and a quicker pace. */
async function startPrometheus(gate, target) {
  const folder = scratchFolder();
  cpSync(EXAMPLES, folder, { recursive: true });
  copyFileSync(join(gate.data, 'metrics-secret'), join(folder, 'postern-metrics-secret'));
  promtool(['check', 'config', '--lint-fatal', join(folder, 'prometheus.yml')]);
  const config = example('prometheus.yml').replaceAll('127.0.0.1:8081', target);
  const quick = `global: { evaluation_interval: 500ms }\n${config.replace('15s', '1s')}`;
  writeFileSync(join(folder, 'prometheus.yml'), quick);
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data'];
  const child = spawn('prometheus', [...flags, '--web.listen-address=127.0.0.1:0'], {
    cwd: folder,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  onTestFinished(() => child.kill('SIGKILL') && exited);
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  await eventually(() => expect(log).toContain('ready to receive web requests'));
  const [, port] = /Listening on.*address=127\.0\.0\.1:(\d+)/.exec(log);
  return async (query) => {
    const reply = await ask({ port }, `/api/v1/query?${new URLSearchParams({ query })}`);
    expect(reply.status, `${query}: ${reply.text}`).toBe(200);
    return JSON.parse(reply.text).data.result;
  };
}

describe.skipIf(lacks('prometheus') || lacks('promtool'))('with Prometheus', () => {
  test('each alert fires when it should, and not otherwise', () => {
    const alerts = [...example('postern-alerts.yml').matchAll(/alert: (\w+)/g)].map((it) => it[1]);
    expect([...new Set(RULE_TESTS.map(([alert]) => alert))]).toEqual(alerts);
    const [rules, file] = [
      join(EXAMPLES, 'postern-alerts.yml'),
      join(scratchFolder(), 'tests.yml'),
    ];
    const tests = RULE_TESTS.map((it) => ruleTest(...it));
    writeFileSync(file, JSON.stringify({ rule_files: [rules], tests }));
    promtool(['check', 'rules', '--lint-fatal', rules]);
    promtool(['test', 'rules', file]);
  });

  test('a scrape feeds every panel and rule, and shows the site going down', async () => {
    const gate = await startGate();
    const admin = await openAdmin(gate.core, { host: '127.0.0.1', port: 0 });
    onTestFinished(admin.close);
    await ask(gate, '/', { headers: NAVIGATION });
    const query = await startPrometheus(gate, admin.address);
    const filled = (expr) =>
      expr.replaceAll('$instance', admin.address).replaceAll('$__rate_interval', '1m');

    const { panels, templating } = JSON.parse(example('grafana-dashboard.json'));
    const [, listed] = /^label_values\((\w+), instance\)$/.exec(templating.list[1].query);
    const inRules = example('postern-alerts.yml').match(/postern_\w+/g);
    const inPanels = panels.flatMap(({ targets }) => targets.map(({ expr }) => filled(expr)));
    for (const expr of [listed, ...inRules, ...inPanels]) {
      await eventually(async () => expect(await query(expr), expr).not.toEqual([]));
    }

    const shown = async (title) => {
      const { targets, fieldConfig } = panels.find((panel) => panel.title === title);
      const [{ value }] = await query(filled(targets[0].expr));
      return fieldConfig.defaults.mappings[0].options[value[1]]?.text ?? value[1];
    };
    expect([await shown('Verdict'), await shown('Without script')]).toEqual(['Siege mode', '8']);
    for (const state of STATES) expect(panels[0].targets[0].expr).toContain(`"${state}"`);

    gate.site.server.close();
    await eventually(async () => {
      const alerts = await query('ALERTS');
      expect(alerts.map(({ metric }) => metric.alertname)).toEqual(['PosternSiteDown']);
    });
    expect(await shown('Verdict')).toBe('The site is down');
    expect(await shown("Newcomer's wait")).toBe('No way in');

    const secret = readFileSync(join(gate.data, 'metrics-secret'), 'utf8').trim();
    const headers = { authorization: `Bearer ${secret}` };
    const scrape = await ask({ port: admin.address.split(':')[1] }, '/metrics', { headers });
    promtool(['check', 'metrics'], scrape.text);
  });
});
