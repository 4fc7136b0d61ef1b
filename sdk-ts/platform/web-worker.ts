import { runJob } from '../equix/job.js';

self.onmessage = ({ data }) => runJob(data, (report) => self.postMessage(report));
