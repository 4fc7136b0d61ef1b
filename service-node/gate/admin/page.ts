/** The live page. It is the same for every gate: its script fetches the counts with the secret. */

import { readFile } from 'node:fs/promises';
import { sha256 } from '../../common/hash.js';
import { LANES } from '../policy/classes.js';
import { MODES } from '../policy/policy.js';
import { STYLE } from './page-style.js';
import { content, type Reply } from './server.js';

/** Served as the compiler left them. On loopback a bundle would save nothing. */
const SCRIPTS = ['main.js', 'view.js', 'chart.js', 'proof.js'];

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "connect-src 'self'",
  `style-src 'sha256-${sha256(STYLE).toString('base64')}'`,
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

const DEMO_FLOOD = `<section class="demo" aria-label="Demo">
  <button id="start-flood" type="button">Flood the sample site</button>
  <p id="demo-progress"></p>
</section>`;

export async function loadPage({
  hasDemoFlood,
}: {
  hasDemoFlood: boolean;
}): Promise<Map<string, Reply>> {
  const headers = { 'content-security-policy': POLICY };
  const files = new Map([
    ['/', content('text/html; charset=utf-8', markup(hasDemoFlood), headers)],
  ]);
  for (const name of SCRIPTS) {
    const script = await readFile(new URL(`page-script/${name}`, import.meta.url), 'utf8');
    files.set(`/page/${name}`, content('text/javascript; charset=utf-8', script));
  }
  return files;
}

function figure(id: string, title: string, unit: string): string {
  return `<figure id="${id}">
  <figcaption><h2>${title} <small id="${id}-unit">${unit}</small></h2><ul class="legend"></ul></figcaption>
  <svg role="img" aria-label="${title}"></svg>
</figure>`;
}

function markup(hasDemoFlood: boolean): string {
  const modes = MODES.map(
    (mode) => `<button type="button" value="${mode}" aria-pressed="false">${mode}</button>`,
  );
  const lanes = LANES.map(
    (lane) => `<tr id="${lane}"><th scope="row" class="${lane} key">${lane}</th></tr>`,
  );
  const columns = ['Lane', 'Admitted', 'Turned away', 'At the site', 'Waiting'];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Postern</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<script type="module" src="/page/main.js"></script>
<header>
  <h1>Postern</h1>
  <div id="modes" role="group" aria-label="Mode" hidden><span aria-hidden="true">Mode</span>${modes.join('')}</div>
</header>
<main>
<noscript><p>This page needs script. <code>postern status</code> gives the same figures.</p></noscript>
<p id="problem" role="alert"></p>
<p id="notice" aria-live="polite"></p>
<form id="unlock" hidden>
  <label for="secret">Admin secret</label>
  <p id="hint">It is in the file <code>admin-secret</code> in the gate's data folder. This page proves that it has the secret, and neither sends nor stores it.</p>
  <input id="secret" type="password" autocomplete="off" aria-describedby="hint" required pattern="\\s*[0-9a-fA-F]{64}\\s*" title="64 hexadecimal digits">
  <button>Show the gate</button>
</form>
<div id="board" hidden>
<section id="verdict" role="status"><h2 id="state"></h2><p id="meaning"></p><p id="notes"></p></section>
<p id="age"></p>
<div id="figures">
<dl id="leading"></dl>
${hasDemoFlood ? DEMO_FLOOD : ''}
<div class="charts">
${figure('requests', 'Requests', 'a second')}
${figure('wait', "Newcomer's wait", 'seconds')}
${figure('admitted', 'Admitted', 'requests a second')}
${figure('refused', 'Kept out', 'requests a second')}
${figure('delay', 'Queue delay', 'milliseconds')}
${figure('price', 'Price', 'effort for a work token')}
</div>
<p class="note">Shading marks when the gate was engaged, and a red bar when the site was down. Totals count from <span id="started"></span>.</p>
<p id="summary"></p>
<dl id="facts"></dl>
<div class="tables">
<table>
  <thead><tr>${columns.map((name) => `<th scope="col">${name}</th>`).join('')}</tr></thead>
  <tbody>${lanes.join('')}</tbody>
</table>
<table>
  <thead><tr><th scope="col">Refusal</th><th scope="col">Sent</th></tr></thead>
  <tbody id="refusals"></tbody>
</table>
</div>
</div>
</div>
</main>
`;
}
