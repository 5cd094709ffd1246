import { allOf } from '../../client/pages.js';
import type { Attempt } from '../../contract/attempts.js';
import type { Effect } from '../../contract/effects.js';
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
  if (attempt) return client.call('stopAttempt', { params: { run, attempt }, body: { proof } });
  const stages = some(open.map(({ stage }) => stage));
  throw new Problem('not_found', `${quote(name)} has no unfinished attempt.`, {
    hint: stages ? `These stages have one: ${stages}.` : 'No stage has one. See "relict status".',
  });
}

/** "It did not happen" cannot be known while this host can see the processes of that try at work. */
export async function assertNotSending({ client }: Scope, run: Run, { key, tries }: Effect): Promise<void> {
  const attempt = tries.at(-1)?.attempt;
  if (!attempt) return;
  const { status, worker } = await client.call('getAttempt', { params: { run: run.id, attempt } });
  const fate = status === 'live' || status === 'expired' ? fateOf(worker) : undefined;
  if (fate?.state !== 'alive') return;
  const pids = some(fate.pids.map(String));
  throw new Problem('effect_conflict', `${quote(key)} may still happen: its worker is running (pid ${pids}).`, {
    hint: 'Wait for that to end, or stop it. Then look at the provider again.',
  });
}
