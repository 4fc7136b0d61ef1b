import { Postern, PosternError, type Progress, pageStorage } from 'postern';

type Task = (options: { signal: AbortSignal; onProgress: typeof onProgress }) => Promise<string>;

// With this storage, tokens outlast the page, and all of the site's tabs share them.
const site = new Postern({ origin: location.origin, storage: pageStorage() });
const load = find('#load', HTMLButtonElement);
const stock = find('#stock', HTMLButtonElement);
const cancel = find('#cancel', HTMLButtonElement);
const balance = find('#balance', HTMLElement);
const output = find('output', HTMLOutputElement);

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
async function run(task: Task): Promise<void> {
  const controller = new AbortController();
  const { signal } = controller;
  cancel.onclick = () => controller.abort();
  setBusy(true);
  output.value = 'Working…';
  try {
    output.value = await task({ signal, onProgress });
  } catch (error) {
    output.value = signal.aborted ? 'Cancelled.' : describe(error);
  } finally {
    setBusy(false);
    showBalance();
  }
}

function describe(error: unknown): string {
  if (error instanceof PosternError) return `Failed (${error.code}): ${error.message}`;
  return `Failed: ${error}`;
}

function onProgress({ fraction }: Progress): void {
  output.value = `Working: ${Math.round(100 * fraction)}%`;
}

function setBusy(isBusy: boolean): void {
  load.disabled = isBusy;
  stock.disabled = isBusy;
  cancel.disabled = !isBusy;
}

async function showBalance(): Promise<void> {
  balance.textContent = await site.balance().then(String, () => 'unknown');
}

function find<Found>(selector: string, type: new () => Found): Found {
  const element = document.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

setBusy(false);
showBalance();
