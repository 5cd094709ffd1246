import type { Manifest } from '../contract/manifest.js';
import type { Run } from '../contract/runs.js';
import { digestOf } from '../core/digest.js';
import { PAGE_MAX_ITEMS } from '../core/limits.js';
import { Problem, quote } from '../core/problem.js';
import { isClosed } from '../core/runs.js';
import type { RelictClient } from './client.js';

/** How far back an unfinished run of the same manifest is looked for: weeks of nightly runs with other parameters. */
const RECENT_RUNS = 25;
/** Each lost race means that a rival has made progress, so a few tries are plenty. */
const JOIN_TRIES = 3;
const RUN_ID_CHARS = 20;
/** Starts the id of a one-stage run that a guard keeps for itself. No manifest continues one. */
export const GUARD_RUN_PREFIX = 'guard_';

interface Subject {
  client: RelictClient;
  manifest: Manifest;
}

export interface Runs {
  /** The pipeline's newest. */
  latest?: Run;
  /** The one to carry on with: this manifest's newest if it is unfinished, or else the latest if that is. */
  unfinished?: Run;
  /** Of the manifest in hand. */
  digest: string;
}

export const isUnfinished = (run: Run): boolean => !isClosed(run);

export async function findRuns({ client, manifest }: Subject): Promise<Runs> {
  const items = await recentRuns(client, manifest.pipeline);
  const digest = digestOf(manifest);
  const [latest] = items;
  const same = items.find((run) => run.manifest_digest === digest);
  return { latest, digest, unfinished: [same, latest].find((run) => run && isUnfinished(run)) };
}

/** Newest first, without those of guards. */
export async function recentRuns(client: RelictClient, pipeline: string): Promise<Run[]> {
  const runs: Run[] = [];
  let cursor: string | undefined;
  do {
    const limit = cursor ? PAGE_MAX_ITEMS : RECENT_RUNS;
    const page = await client.call('listRuns', { query: { pipeline, limit, cursor } });
    runs.push(...page.items.filter(({ id }) => !id.startsWith(GUARD_RUN_PREFIX)));
    cursor = page.next_cursor ?? undefined;
  } while (cursor && runs.length === 0);
  return runs;
}

/** The run to work in: the unfinished one if it has this manifest, else one that continues it, else a new one. */
export async function joinRun(subject: Subject, found?: Runs): Promise<Run> {
  let runs = found ?? (await findRuns(subject));
  for (let tries = 1; ; tries++) {
    if (runs.unfinished?.manifest_digest === runs.digest) return runs.unfinished;
    try {
      return await startRun(subject, runs, runs.unfinished?.id);
    } catch (error) {
      const overtaken = error instanceof Problem && ['run_superseded', 'run_committed'].includes(error.code);
      if (!overtaken || tries === JOIN_TRIES) throw error;
      runs = await findRuns(subject);
    }
  }
}

/** Begins a new chain, in which `fresh` stages are due again. */
export async function startChain(subject: Subject, runs: Runs): Promise<Run> {
  if (runs.unfinished) await endChain(subject.client, runs.unfinished);
  return startRun(subject, runs);
}

/** Makes way for a new chain. That would not inherit the run's freeze, so a frozen run is refused. */
export async function endChain(client: RelictClient, { id, frozen }: Run): Promise<void> {
  if (frozen) throw new Problem('frozen', `The unfinished run is frozen: ${quote(frozen.reason)}.`);
  await client.call('cancelRun', { params: { run: id }, body: { reason: 'A new chain was begun in its place.' } });
}

function startRun({ client, manifest }: Subject, { latest, digest }: Runs, continues?: string): Promise<Run> {
  // Processes that start together, as under `make -j`, choose one id and so share one run.
  const id = latest && `run_${digestOf([latest.id, digest, continues ?? null]).slice(0, RUN_ID_CHARS)}`;
  return client.call('createRun', { body: { id, manifest, continues } });
}

/** The run to keep records in when no work will be done. A closed run takes them too, so no empty run is left behind. */
export async function runForRecords(subject: Subject): Promise<Run> {
  const runs = await findRuns(subject);
  const { latest, unfinished, digest } = runs;
  return !unfinished && latest?.manifest_digest === digest ? latest : joinRun(subject, runs);
}
