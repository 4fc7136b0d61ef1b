/** The build gives the challenge page this platform and this solver, which load no file. */

import { lazy } from '../../../../sdk-ts/common/async.js';
import type { Platform } from '../../../../sdk-ts/platform/platform.js';
import { payload } from './payload.js';

let workerUrl: string | undefined;

export const platform: Pick<Platform, 'startWorker' | 'cores'> = {
  startWorker(job, { onReport, onError }) {
    workerUrl ??= URL.createObjectURL(new Blob([payload.worker], { type: 'text/javascript' }));
    const worker = new Worker(workerUrl);
    worker.onmessage = ({ data }) => onReport(data);
    worker.onerror = ({ message }) => onError(message);
    worker.postMessage(job);
    return () => worker.terminate();
  },

  cores: () => navigator.hardwareConcurrency || 1,
};

export const compileEquix = lazy(() =>
  WebAssembly.compile(Uint8Array.from(payload.wasm, (byte) => byte.charCodeAt(0))),
);
