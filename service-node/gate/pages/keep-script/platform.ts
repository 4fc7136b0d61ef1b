/** The build gives the solver of `keep.js` this platform, as it is a guest in somebody's page. */

import type { Platform } from '../../../../sdk-ts/platform/platform.js';

let workerUrl = '';

export const platform: Omit<Platform, 'createTransport'> = {
  async readAsset(url, init) {
    const response = await fetch(url, init);
    if (response.ok) return response.arrayBuffer();
    throw new Error(`status ${response.status}`);
  },

  startWorker(job, { onReport, onError }) {
    const worker = new Worker(workerUrl, { type: 'module' });
    worker.onmessage = ({ data }) => onReport(data);
    worker.onerror = (event) => {
      // Or it would go on to the page's own handler.
      event.preventDefault();
      onError(event.message);
    };
    worker.postMessage(job);
    return () => worker.terminate();
  },

  cores: () => 1,
};

/** Puts the script in the browser's cache. A worker's own request for it would name the page. */
export async function loadWorker(path: string): Promise<void> {
  const url = new URL(path, location.origin);
  await platform.readAsset(url);
  workerUrl = url.href;
}
