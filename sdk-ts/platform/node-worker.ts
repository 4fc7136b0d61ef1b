import { parentPort, workerData } from 'node:worker_threads';
import { runJob } from '../equix/job.js';

runJob(workerData, (report) => parentPort?.postMessage(report));
