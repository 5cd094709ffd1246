// The one write path. Operations on a pipeline are decided in turn against one view, and appended together: they
// share one sync, and none is answered before it. If another process got there first, all are decided again.
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { Problem } from '../../core/problem.js';
import type { Store } from '../../store/port.js';
import { Transaction } from './transaction.js';

/** Keeps a batch, and what must be decided again after a conflict, to a few milliseconds. */
const BATCH_MAX_OPERATIONS = 256;
/** With the growing pauses between them, several seconds of losing every race. */
const CONFLICTS_MAX = 100;

export type Work<Result> = (tx: Transaction) => Promise<Result>;

interface Operation {
  principal: string;
  work: Work<unknown>;
  /** It lists rows from the store, so it must not follow unwritten changes, nor be followed by any. */
  alone: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

export class Journal {
  private readonly queues = new Map<string, Operation[]>();

  constructor(
    private readonly store: Store,
    readonly idleMs: number,
  ) {}

  /** `work` may run more than once, so it must change nothing but its transaction. */
  transact<Result>(pipeline: string, principal: string, work: Work<Result>, alone = false): Promise<Result> {
    return new Promise((resolve, reject) => {
      const operation = { principal, work, alone, resolve, reject };
      const queue = this.queues.get(pipeline);
      if (queue) queue.push(operation);
      else void this.drain(pipeline, [operation]);
    });
  }

  private async drain(pipeline: string, queue: Operation[]): Promise<void> {
    this.queues.set(pipeline, queue);
    while (queue.length > 0) {
      await turn();
      const loner = queue.findIndex(({ alone }) => alone);
      const batch = queue.splice(0, Math.min(loner === -1 ? queue.length : Math.max(loner, 1), BATCH_MAX_OPERATIONS));
      await this.commit(pipeline, batch).catch((error) => {
        for (const { reject } of batch) reject(error);
      });
    }
    this.queues.delete(pipeline);
  }

  private async commit(pipeline: string, operations: Operation[]): Promise<void> {
    let batch = operations;
    for (let conflicts = 0; conflicts < CONFLICTS_MAX; conflicts++) {
      const tx = new Transaction(this.store, pipeline, await this.store.head(pipeline), this.idleMs);
      const answers: (() => void)[] = [];
      for (const operation of batch) {
        try {
          const result = await tx.isolate(operation.principal, operation.work);
          answers.push(() => operation.resolve(result));
        } catch (error) {
          answers.push(() => operation.reject(error));
          if (!tx.isSpoiled) continue;
          operation.reject(error);
          batch = batch.filter((other) => other !== operation);
          break;
        }
      }
      if (tx.isSpoiled) continue;
      const append = tx.toAppend();
      if (!append || (await this.store.append(append))) {
        for (const answer of answers) answer();
        return;
      }
      if (conflicts > 0) await sleep(Math.random() * 2 * conflicts);
    }
    throw new Problem('store_busy', 'Other processes kept writing to this pipeline first.');
  }
}
