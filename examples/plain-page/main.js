import { Postern } from './postern/postern.js';

const site = new Postern({ origin: location.origin });
const output = document.querySelector('output');

document.querySelector('button').addEventListener('click', async () => {
  try {
    const response = await site.fetch('/api/news', {
      onProgress: ({ fraction }) => {
        output.value = `Working: ${Math.round(100 * fraction)}%`;
      },
    });
    output.value = await response.text();
  } catch (error) {
    output.value = `Failed (${error.code}): ${error.message}`;
  }
});
