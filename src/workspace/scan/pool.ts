import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { packageFile } from '../../package-root.js';
import { examine, type Job, type Outcome } from './examine.js';
import { nextTurn, turnIsOver } from './turns.js';

/** Starting a thread takes about as long as hashing this much. */
const THREAD_COST_BYTES = 64 * 1024 * 1024;
/** Opening and closing a file takes about as long as hashing this much. */
const FILE_COST_BYTES = 32 * 1024;
/** Parsing is at least this many times slower than hashing. */
const MEASURE_COST_FACTOR = 8;
/** More threads than this wait for the disk, and each holds some 10 MiB. */
const THREADS_MAX = 8;

/** The jobs, dearest first, and a shared flag for each that the thread which takes it sets. */
export interface Share {
  jobs: readonly Job[];
  taken: Int32Array;
}

export type Done = [index: number, outcome: Outcome][];

const costOf = ({ stamp, requests }: Job): number =>
  (stamp.size + FILE_COST_BYTES) * (1 + requests.length * MEASURE_COST_FACTOR);

/** Examines the jobs at `indexes` that no other thread has taken. */
export async function work({ jobs, taken }: Share, indexes: Iterable<number>): Promise<Done> {
  const done: Done = [];
  for (const index of indexes) {
    const job = jobs[index];
    if (job && Atomics.exchange(taken, index, 1) === 0) done.push([index, await examine(job)]);
    if (turnIsOver()) await nextTurn();
  }
  return done;
}

async function workInThread(share: Share): Promise<Done> {
  const { Worker } = await import('node:worker_threads');
  const worker = new Worker(packageFile('dist/scan.worker.js'), { workerData: share, execArgv: [] });
  const [done] = await once(worker, 'message');
  return done;
}

/** Examines every job, on as many threads as pay for themselves. */
export async function examineAll(unsorted: readonly Job[]): Promise<Map<Job, Outcome>> {
  const jobs = unsorted.toSorted((a, b) => costOf(b) - costOf(a));
  const cost = jobs.reduce((total, job) => total + costOf(job), 0);
  const threads = Math.min(Math.ceil(cost / THREAD_COST_BYTES), jobs.length, availableParallelism(), THREADS_MAX);
  const share = { jobs, taken: new Int32Array(new SharedArrayBuffer(jobs.length * Int32Array.BYTES_PER_ELEMENT)) };
  const others = Array.from({ length: threads - 1 }, () => workInThread(share));
  const done = await Promise.all([...others, work(share, jobs.keys())]);
  return new Map(done.flat().map(([index, outcome]) => [jobs[index] as Job, outcome]));
}
