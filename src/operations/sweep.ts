// Marks stale runs as interrupted. It deletes nothing, and running it twice, or on two servers at once, is harmless.
import type { Counts } from '../contract/runs.js';
import { PAGE_MAX_ITEMS } from '../core/limits.js';
import { Problem } from '../core/problem.js';
import { NO_COUNTS, sweepOutcome, touched } from '../core/runs.js';
import type { Context, Operation } from './kernel/call.js';
import { SYSTEM } from './kernel/indexing.js';
import type { Transaction } from './kernel/transaction.js';

async function examine(tx: Transaction, id: string, idleMs: number): Promise<keyof Counts> {
  const run = await tx.run(id);
  const outcome = sweepOutcome(run, tx.now, idleMs);
  tx.count(`sweeps.${outcome}`, 1);
  if (outcome === 'repaired') {
    const live = Object.entries(run.leases).filter(([, expiry]) => expiry > tx.now);
    const cause = live.length < Object.keys(run.leases).length ? 'lease_expired' : 'idle';
    tx.putRun({ ...touched(run, tx, 'interrupted'), activeAt: run.activeAt, leases: Object.fromEntries(live) });
    tx.record({ type: 'run.interrupted', run: id, data: { cause } });
  } else {
    // Putting it back moves the time at which it is next due.
    tx.putRun(outcome === 'skipped' ? touched(run, tx) : run);
    tx.record({ type: 'run.swept', run: id, data: { outcome } });
  }
  return outcome;
}

/** A run whose row cannot be read stays due. It is counted at each sweep, but recorded only once by a server. */
const reported = new WeakMap<Context['store'], Set<string>>();

export async function sweepRuns(
  { store, journal }: Context,
  principal: string,
): Promise<{ counts: Counts; interrupted: string[] }> {
  const due = await store.dueRuns((await store.head(SYSTEM)).now, PAGE_MAX_ITEMS);
  const failures = reported.get(store) ?? new Set();
  reported.set(store, failures);
  const outcomes = await Promise.all(
    due.map(({ id, pipeline }) =>
      journal
        .transact(pipeline, principal, (tx) => examine(tx, id, journal.idleMs))
        .catch(async (error) => {
          if (!(error instanceof Problem) || error.code !== 'state_corrupt') throw error;
          if (failures.has(id)) return 'failed' as const;
          failures.add(id);
          return journal.transact(pipeline, principal, async (tx) => {
            tx.count('sweeps.failed', 1);
            tx.record({ type: 'run.swept', run: id, data: { outcome: 'failed', detail: error.message } });
            return 'failed' as const;
          });
        }),
    ),
  );
  const counts = { ...NO_COUNTS };
  for (const outcome of outcomes) counts[outcome]++;
  return { counts, interrupted: due.filter((_, index) => outcomes[index] === 'repaired').map(({ id }) => id) };
}

export const sweep: Operation<'sweep'> = async (call) => {
  const result = await sweepRuns(call, call.caller.principal);
  return call.write(async () => result);
};
