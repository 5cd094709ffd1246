import { pathKey } from '../../core/paths.js';
import { type Look, look } from '../project/look.js';
import type { Work } from './runner.js';

/** Looks, and has any new loss counted at once: making the output again removes all trace of it. */
export async function lookAndCount(work: Pick<Work, 'project' | 'run' | 'journal' | 'guard'>): Promise<Look> {
  const { project, run, journal, guard } = work;
  const seen = await look(project, { id: run });
  if (seen.plan.totals.lost === 0) return seen;
  const accountedFor = new Set([...journal.lost, ...journal.setAside.map(({ path }) => path)].map(pathKey));
  const lost = seen.plan.artifacts
    .filter(
      ({ path, stage, record }) => record.lost && stage === (guard?.stage ?? stage) && !accountedFor.has(pathKey(path)),
    )
    .map(({ path }) => path);
  if (lost.length === 0) return seen;
  await project.client.call('reconcile', { params: { run }, body: { snapshot: seen.snapshot } });
  journal.noteLost(lost);
  return seen;
}
