import { invalid } from '../errors.js';
import type { Platform } from './platform.js';

export const platform: Platform = {
  async readAsset(url, init) {
    const response = await fetch(url, init);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return response.arrayBuffer();
  },

  startWorker(job, events) {
    // Bundlers find the worker by this exact form.
    const worker = new Worker(new URL('./web-worker.js', import.meta.url), { type: 'module' });
    worker.onmessage = ({ data }) => events.onReport(data);
    worker.onerror = (event) => events.onError(event.message || 'its script did not load');
    worker.postMessage(job);
    return () => worker.terminate();
  },

  cores: () => navigator.hardwareConcurrency || 1,

  createTransport(socks) {
    if (socks !== undefined) throw invalid('a page cannot choose its proxy: leave out socks');
    return {
      followsRedirects: true,
      send: (url, init) => fetch(url, init),
      openSocket: async ({ href }) => new WebSocket(href.replace(/^http/, 'ws')),
    };
  },
};
