// Which run to work in. What `fresh` stages made belongs to one chain, so neither keeping nor redoing it is a guess to make.
import { joinRun, type Runs, startChain } from '../../client/runs.js';
import type { Run } from '../../contract/runs.js';
import { Problem, quote } from '../../core/problem.js';
import { preview } from '../project/look.js';
import { commandLine, type ProjectOptions } from '../project/options.js';
import { hasFresh, hasFreshAhead, isUntried, type Project } from '../project/project.js';
import { deliverAll } from './deliver.js';
import type { Runner } from './runner.js';

/** The values that the unfinished run has for parameters that now have others. */
async function formerParams({ client, manifest }: Project, { unfinished, digest }: Runs): Promise<[string, string][]> {
  if (!unfinished || unfinished.manifest_digest === digest) return [];
  const pinned = await client.call('getManifest', { params: { run: unfinished.id } });
  return Object.entries(pinned.params ?? {}).filter(([name, then]) => {
    const now = manifest.params?.[name];
    // One that is not declared has no default, and its placeholder is left as text.
    return now === undefined ? JSON.stringify(manifest).includes(`{${name}}`) : now !== then;
  });
}

const resumeWith = (options: ProjectOptions, params: [string, string][]) =>
  commandLine({ ...options, set: { ...options.set, ...Object.fromEntries(params) } }, 'resume');

const namesOf = (params: [string, string][]) => params.map(([name]) => quote(name)).join(', ');

/** A resume that forgets the run's `--set` would do the work of another day, and send its messages. */
export async function assertSameParams(project: Project, runs: Runs, options: ProjectOptions): Promise<void> {
  const forgotten = (await formerParams(project, runs)).filter(([name]) => options.set?.[name] === undefined);
  if (forgotten.length === 0) return;
  throw new Problem('usage', `The unfinished run was begun with another value of ${namesOf(forgotten)}.`, {
    hint: `Finish it with "${resumeWith(options, forgotten)}", or go on without that by "${commandLine(options, 'run')}".`,
  });
}

export async function chooseRun(
  project: Project,
  runs: Runs,
  options: ProjectOptions & { new?: boolean; resume?: boolean },
): Promise<Run> {
  const { unfinished } = runs;
  if (options.new) return startChain(project, runs);
  if (!unfinished || options.resume || !hasFresh(project) || (await isUntried(project, unfinished))) {
    return joinRun(project, runs);
  }
  const resume = resumeWith(options, await formerParams(project, runs));
  throw new Problem('unsettled', `The run of ${unfinished.created_at} is unfinished, and has fresh stages.`, {
    hint: `Keep what they made with "${resume}", or redo them with "${commandLine(options, 'run', '--new')}".`,
  });
}

/** A guard cannot tell a script's resume from its next night, except by the parameters. */
export async function joinAsGuard(project: Project, runs: Runs, options: ProjectOptions): Promise<Run> {
  const former = hasFresh(project) ? await formerParams(project, runs) : [];
  if (former.length === 0 || !runs.unfinished || (await isUntried(project, runs.unfinished))) {
    return joinRun(project, runs);
  }
  throw new Problem(
    'unsettled',
    `A run with fresh stages is unfinished, and has another value of ${namesOf(former)}.`,
    {
      hint: `Finish it with "${resumeWith(options, former)}", or end it with "${commandLine({ file: options.file }, 'cancel')}".`,
    },
  );
}

/** A resume is safe to repeat: it never overrides a cancellation, and never redoes fresh stages in a new chain. */
export async function resumeFinished(runner: Runner, { latest, unfinished, digest }: Runs) {
  const { project, settings, journal } = runner;
  const hint = `Begin a new run with: ${commandLine(settings, 'run')}`;
  const nothingToResume = () =>
    new Problem('plan_incomplete', 'There is no unfinished work to resume, and a new run redoes the fresh stages.', {
      hint,
    });
  if (unfinished && (await wouldRedoFresh(project, unfinished))) throw nothingToResume();
  if (unfinished || !latest) return undefined;
  if (latest.cancelled) {
    throw new Problem('run_cancelled', `The last run was cancelled: ${quote(latest.cancelled.reason)}.`, { hint });
  }
  if (!hasFresh(project)) return undefined;
  let plan = await preview(project, latest);
  // A committed run takes no attempts, but it does take deliveries.
  if (plan.status !== 'complete' && latest.manifest_digest === digest) {
    ({ plan } = await deliverAll({ ...runner, run: latest.id }));
  }
  if (plan.status === 'work_remains' && journal.failed.length === 0) throw nothingToResume();
  return { run: latest.id, plan, committed: plan.status === 'complete' };
}

/** A verb that only keeps records may have begun this chain, after a release of this ledger's or an imported one. */
async function wouldRedoFresh(project: Project, run: Run): Promise<boolean> {
  const { client, graph } = project;
  if (!(await hasFreshAhead(project, run))) return false;
  const { stages, artifacts } = await preview(project, run);
  const due = stages.filter(({ name, action }) => action !== 'skip' && graph.stages.get(name)?.spec.fresh);
  const names = new Set(due.map(({ name }) => name));
  if (artifacts.some(({ stage, record }) => names.has(stage) && record.receipt === 'outdated')) return true;
  const query = { pipeline: run.pipeline, status: 'committed', limit: 1 } as const;
  return names.size > 0 && (await client.call('listRuns', { query })).items.length > 0;
}
