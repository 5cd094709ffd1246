import { parentPort, workerData } from 'node:worker_threads';
import { type Share, work } from './pool.js';

const share: Share = workerData;
parentPort?.postMessage(await work(share, share.jobs.keys()));
