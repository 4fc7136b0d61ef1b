import { Postern, PosternError, type Progress } from 'postern';

const site = new Postern({ origin: location.origin });

function show(text: string): void {
  document.querySelector('output')?.replaceChildren(text);
}

function onProgress({ fraction }: Progress): void {
  show(`Working: ${Math.round(100 * fraction)}%`);
}

document.querySelector('button')?.addEventListener('click', async () => {
  try {
    const response = await site.fetch('/api/news', { onProgress });
    show(await response.text());
  } catch (error) {
    if (!(error instanceof PosternError)) throw error;
    show(`Failed (${error.code}): ${error.message}`);
  }
});
