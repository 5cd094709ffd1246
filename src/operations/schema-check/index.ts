import { type Judgement, rejected } from '../../core/extraction/choose.js';
import { VALUE_MAX_BYTES } from '../../core/limits.js';
import { Problem } from '../../core/problem.js';
import { HEAP_MAX_MIB, Lane } from './lane.js';
import type { Job, Outcome } from './messages.js';

/** An ordinary check takes a few milliseconds. This is the longest that a slow one can keep the others waiting. */
const QUICK_DEADLINE_MS = 100;
/** Enough for the largest answer on a busy machine. */
const SLOW_DEADLINE_MS = 2000;
/** The last of them is answered in about half a minute. */
const SLOW_JOBS_MAX = 16;

const LIMITS = { time: `${SLOW_DEADLINE_MS / 1000} seconds`, memory: `${HEAP_MAX_MIB} MiB of memory` };

/**
 * Runs users' JSON Schemas away from the server's thread. Every job gets a short turn in one worker, and one that
 * needs longer starts again in a second, so slow schemas queue behind each other and not in front of the rest.
 */
export class SchemaChecker {
  private readonly quick = new Lane(QUICK_DEADLINE_MS);
  private readonly slow = new Lane(SLOW_DEADLINE_MS);

  /** Throws `invalid_schema` unless `judge` can use the schema. */
  async assertUsable(schema: unknown): Promise<void> {
    // Copying a schema to the worker happens on this thread, outside any deadline.
    if (Buffer.byteLength(JSON.stringify(schema ?? null)) > VALUE_MAX_BYTES) {
      throw new Problem('invalid_schema', `the schema is larger than ${VALUE_MAX_BYTES} bytes`);
    }
    const outcome = await this.run({ schema, output: '' });
    if (outcome.kind === 'unusable') throw new Problem('invalid_schema', outcome.detail, { errors: outcome.errors });
    if (outcome.kind === 'exceeded') {
      throw new Problem('invalid_schema', `the schema needs more than ${LIMITS[outcome.limit]}`);
    }
  }

  /** Finds the summary in `output` and checks it. A check that passes its limits counts against the answer. */
  async judge(schema: unknown, output: string): Promise<Judgement> {
    const outcome = await this.run({ schema, output });
    if (outcome.kind === 'judged') return outcome.judgement;
    const cause = outcome.kind === 'unusable' ? outcome.detail : `it needs more than ${LIMITS[outcome.limit]}`;
    return rejected(`the summary could not be checked against the schema: ${cause}`);
  }

  async close(): Promise<void> {
    await this.quick.close();
    await this.slow.close();
  }

  private async run(job: Job): Promise<Outcome> {
    const outcome = await this.quick.run(job);
    if (outcome.kind !== 'exceeded' || outcome.limit !== 'time') return outcome;
    if (this.slow.length >= SLOW_JOBS_MAX) {
      throw new Problem('too_many_requests', `${SLOW_JOBS_MAX} slow schema checks are already waiting`);
    }
    return this.slow.run(job);
  }
}
