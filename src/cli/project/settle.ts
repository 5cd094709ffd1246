import { allOf } from '../../client/pages.js';
import type { Attempt } from '../../contract/attempts.js';
import type { Extraction } from '../../contract/extractions.js';
import type { Run } from '../../contract/runs.js';
import { Problem, quote } from '../../core/problem.js';
import { fateOf } from '../../workspace/process/worker.js';
import { some } from '../render/words.js';
import { findEffect } from './effects.js';
import { runOf, type Scope } from './scope.js';

/** The unsettled extraction of this stage, or with this id. */
export async function findExtraction({ client }: Scope, run: Run, name: string): Promise<Extraction | undefined> {
  const open = await allOf((cursor) =>
    client.call('listExtractions', { params: { run: run.id }, query: { open: true, cursor } }),
  );
  const found = open.find(({ id, stage }) => id === name || stage === name);
  return found && client.call('getExtraction', { params: { run: run.id, extraction: found.id } });
}

/**
 * Records that a worker is gone. `name` is an attempt, its stage, or an effect whose latest try it made: that one may
 * have finished, and still not be proven stopped.
 */
export async function declareStopped(scope: Scope, name: string, proof: string): Promise<Attempt> {
  const { client } = scope;
  const { id: run } = await runOf(scope);
  const open = await allOf((cursor) => client.call('listAttempts', { params: { run }, query: { open: true, cursor } }));
  const matching = open.filter(({ id, stage }) => id === name || stage === name).map(({ id }) => id);
  if (matching.length > 1) {
    throw new Problem('usage', `The stage ${quote(name)} has several unfinished attempts: ${some(matching)}.`, {
      hint: 'Name the one whose worker is gone by its id. "relict status" shows their workers.',
    });
  }
  const attempt = matching[0] ?? (await findEffect(scope, name))?.effect.tries.at(-1)?.attempt;
  if (attempt) {
    await assertNotWorking(scope, run, attempt);
    return client.call('stopAttempt', { params: { run, attempt }, body: { proof } });
  }
  const stages = some(open.map(({ stage }) => stage));
  throw new Problem('not_found', `${quote(name)} has no unfinished attempt.`, {
    hint: stages ? `These stages have one: ${stages}.` : 'No stage has one. See "relict status".',
  });
}

/** Neither "it is gone" nor "it did not happen" can be known while this host sees the attempt's processes at work. */
export async function assertNotWorking({ client }: Scope, run: string, attempt: string): Promise<void> {
  const { stage, worker, stopped, finished_at } = await client.call('getAttempt', { params: { run, attempt } });
  const fate = stopped ? undefined : fateOf(worker, { finished: finished_at !== undefined });
  if (fate?.state !== 'alive') return;
  const pids = some(fate.pids.map(String));
  throw new Problem('effect_conflict', `The worker of ${quote(stage)} may still act: it is running (pid ${pids}).`, {
    hint: 'Wait for that to end, or stop it. Then look again at what it did.',
  });
}
