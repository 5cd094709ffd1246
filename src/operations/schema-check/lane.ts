import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { packageFile } from '../../package-root.js';
import type { Job, Outcome } from './messages.js';

/** Holds the largest answer, parsed, many times over. */
export const HEAP_MAX_MIB = 256;

/** One worker thread that does one job at a time. It starts with the first job, and idle it keeps no process alive. */
export class Lane {
  /** Jobs running or waiting. */
  length = 0;
  private worker?: Worker;
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly deadlineMs: number) {}

  run(job: Job): Promise<Outcome> {
    this.length++;
    const outcome = this.last.then(() => this.send(job)).finally(() => this.length--);
    this.last = outcome.catch(() => undefined);
    return outcome;
  }

  /** Lets the jobs already asked for finish first. */
  async close(): Promise<void> {
    await this.last;
    const { worker } = this;
    this.worker = undefined;
    await worker?.terminate();
  }

  private async send(job: Job): Promise<Outcome> {
    this.worker ??= this.start();
    const { worker } = this;
    worker.ref();
    try {
      worker.postMessage(job);
      const [outcome] = await once(worker, 'message');
      return outcome;
    } catch (error) {
      if ((error as { code?: string }).code !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
      return { kind: 'exceeded', limit: 'memory' };
    } finally {
      worker.unref();
    }
  }

  private start(): Worker {
    const worker = new Worker(packageFile('dist/schema-check.worker.js'), {
      workerData: { deadlineMs: this.deadlineMs },
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MAX_MIB },
      execArgv: [],
    });
    return worker.once('error', () => {
      if (this.worker === worker) this.worker = undefined;
    });
  }
}
