import { solveInWorker } from '../worker-solves.js';

Object.assign(globalThis, { solveInWorker });
