// A flood of a gate on loopback, with no token. It stops by itself.

import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { ONION } from '../../dist/e2e/support/servers.js';
import { newCircuit } from './circuits.js';

const CIRCUITS = 100;
const MAX_SECONDS = 200;
/** Each connection sends one request at a time, and no more often than this. */
const PACE_MS = 250;

/** The gate challenges these once it has engaged. */
const PAGE_LOAD = {
  accept: 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8',
  'sec-fetch-dest': 'document',
  'sec-fetch-mode': 'navigate',
  'sec-fetch-site': 'none',
};
/** These it has to queue, since a real edit looks the same. */
const FETCH = {
  accept: '*/*',
  referer: `http://${ONION}/`,
  'sec-fetch-dest': 'empty',
  'sec-fetch-mode': 'cors',
  'sec-fetch-site': 'same-origin',
};

/** Returns a function that ends it. */
export function startFlood(port, { path, headers, fetchMethod = 'GET' }) {
  const pageLoad = { path, headers: { ...PAGE_LOAD, ...headers } };
  const fetching = { path, headers: { ...FETCH, ...headers }, method: fetchMethod };
  const agents = Array.from({ length: CIRCUITS }, () => agentFor(newCircuit(port)));
  const timer = setTimeout(stop, MAX_SECONDS * 1000);
  let isOver = false;

  async function keepAsking(agent, options, phase) {
    await sleep(phase * PACE_MS);
    while (!isOver) await Promise.all([ask(agent, options).catch(() => {}), sleep(PACE_MS)]);
  }

  function stop() {
    clearTimeout(timer);
    isOver = true;
    for (const agent of agents) agent.destroy();
  }

  for (const [index, agent] of agents.entries()) {
    for (const options of [pageLoad, fetching, fetching])
      keepAsking(agent, options, index / CIRCUITS);
  }
  return stop;
}

/** Resolves to the response to a page load from a new circuit, with no cookie. */
export function loadAsStranger(port, path) {
  return ask(agentFor(newCircuit(port), false), { path, headers: PAGE_LOAD });
}

function agentFor(dial, keepAlive = true) {
  return Object.assign(new Agent({ keepAlive }), { createConnection: dial });
}

function ask(agent, { headers, ...options }) {
  return new Promise((resolve, reject) => {
    request({ ...options, agent, headers: { host: ONION, ...headers } }, (response) => {
      response.on('close', () => resolve(response)).resume();
    })
      .on('error', reject)
      .end();
  });
}
