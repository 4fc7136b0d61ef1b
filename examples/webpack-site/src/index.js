import { Postern, pageStorage } from 'postern';

// With this storage, tokens outlast the page, and all of the site's tabs share them.
const site = new Postern({ origin: location.origin, storage: pageStorage() });
const load = document.querySelector('#load');
const stock = document.querySelector('#stock');
const cancel = document.querySelector('#cancel');
const balance = document.querySelector('#balance');
const output = document.querySelector('output');

load.onclick = () =>
  run(async (options) => {
    const response = await site.fetch('/api/news', options);
    const text = await response.text();
    // A site that is full answers with a 503, which is no error to `fetch`.
    return response.ok ? text : `Failed (${response.status}): ${text}`;
  });

// Tokens are cheapest on a calm day, and spare the visitor the wait in a flood.
stock.onclick = () =>
  run(async (options) => {
    await site.stock(4, options);
    return 'Stocked up.';
  });

/** Runs one task at a time, and shows its progress and then the text that it resolves to. */
async function run(task) {
  const controller = new AbortController();
  const { signal } = controller;
  cancel.onclick = () => controller.abort();
  setBusy(true);
  output.value = 'Working…';
  try {
    output.value = await task({ signal, onProgress });
  } catch (error) {
    output.value = signal.aborted
      ? 'Cancelled.'
      : `Failed (${error.code ?? error.name}): ${error.message}`;
  } finally {
    setBusy(false);
    showBalance();
  }
}

function onProgress({ fraction }) {
  output.value = `Working: ${Math.round(100 * fraction)}%`;
}

function setBusy(isBusy) {
  load.disabled = isBusy;
  stock.disabled = isBusy;
  cancel.disabled = !isBusy;
}

async function showBalance() {
  balance.textContent = await site.balance().catch(() => 'unknown');
}

setBusy(false);
showBalance();
