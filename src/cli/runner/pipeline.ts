// `relict run` and `relict resume`.

import { findRuns, joinRun, type Runs, startChain } from '../../client/runs.js';
import type { Run } from '../../contract/runs.js';
import { Problem, quote } from '../../core/problem.js';
import { preview } from '../project/look.js';
import { commandLine } from '../project/options.js';
import { type Project, withProject } from '../project/project.js';
import { contextOf } from '../render/next.js';
import { reportPreview } from '../render/preview.js';
import { report } from '../render/report.js';
import type { Host } from '../verb.js';
import { crashPoint } from './crash.js';
import { deliverAll } from './deliver.js';
import { drive, type Result } from './drive.js';
import type { Settings } from './options.js';
import { recover } from './recover.js';
import { exitCodeOfRun, renderReport, reportOf } from './report.js';
import { occupy, type Runner, type Work } from './runner.js';

export interface RunOptions extends Settings {
  resume?: boolean;
  new?: boolean;
  dryRun?: boolean;
  compensate?: string;
}

export function runPipeline(host: Host, options: RunOptions): Promise<void> {
  if (options.dryRun) return withProject(host, { ...options, readOnly: true }, (project) => dryRun(project, options));
  return withProject(host, options, (project) =>
    occupy({ root: project.root, scope: project.manifest.pipeline }, async (occupant) => {
      const runner = { ...occupant, project, settings: options };
      const runs = await findRuns(project);
      if (options.resume) await assertSameParams(project, runs, options);
      await recover(runner, runs.latest?.id, project.graph.order);
      if (options.compensate !== undefined) {
        await (await import('./compensate.js')).compensate(runner, options.compensate);
      }
      const finished = options.resume && (await resumeFinished(runner, runs));
      if (finished) return conclude({ ...runner, run: finished.run }, finished);
      const work = { ...runner, run: (await chooseRun(project, runs, options)).id };
      crashPoint('run-joined');
      conclude(work, await drive(work));
    }),
  );
}

function conclude(work: Work, result: Result): void {
  const exitCode = exitCodeOfRun(work, result);
  const outcome = reportOf(work, result, exitCode);
  report(work.settings, outcome, () => renderReport(work, outcome));
  process.exitCode = exitCode;
}

async function dryRun(project: Project, options: RunOptions): Promise<void> {
  const { unfinished, latest } = await findRuns(project);
  const continued = options.resume ? (unfinished ?? latest) : unfinished;
  const plan = await preview(project, options.new ? undefined : continued);
  reportPreview(plan, contextOf(project, options, unfinished));
}

/** A resume that forgets the run's `--set` would do the work of another day, and send its messages. */
async function assertSameParams(project: Project, { unfinished, digest }: Runs, options: RunOptions): Promise<void> {
  const { client, manifest } = project;
  if (!unfinished || unfinished.manifest_digest === digest) return;
  const pinned = await client.call('getManifest', { params: { run: unfinished.id } });
  const forgotten = Object.entries(pinned.params ?? {}).filter(([name, then]) => {
    const now = manifest.params?.[name];
    // One that is not declared has no default, and its placeholder is left as text.
    if (now === undefined) return JSON.stringify(manifest).includes(`{${name}}`);
    return now !== then && options.set?.[name] === undefined;
  });
  if (forgotten.length === 0) return;
  const same = commandLine({ ...options, set: { ...options.set, ...Object.fromEntries(forgotten) } }, 'resume');
  const names = forgotten.map(([name]) => quote(name)).join(', ');
  throw new Problem('usage', `The unfinished run was begun with another value of ${names}.`, {
    hint: `Finish it with "${same}", or go on without that by "${commandLine(options, 'run')}".`,
  });
}

const hasFresh = ({ manifest }: Project) => manifest.stages.some(({ fresh }) => fresh);

/** A resume is safe to repeat: it never overrides a cancellation, and never begins the fresh stages of a new chain. */
async function resumeFinished(runner: Runner, { latest, unfinished, digest }: Runs) {
  const { project, settings, journal } = runner;
  if (unfinished || !latest) return undefined;
  const hint = `Begin a new run with: ${commandLine(settings, 'run')}`;
  if (latest.cancelled) {
    throw new Problem('run_cancelled', `The last run was cancelled: ${quote(latest.cancelled.reason)}.`, { hint });
  }
  if (!hasFresh(project)) return undefined;
  let plan = await preview(project, latest);
  // A committed run takes no attempts, but it does take deliveries.
  if (plan.status !== 'complete' && latest.manifest_digest === digest) {
    ({ plan } = await deliverAll({ ...runner, run: latest.id }));
  }
  if (plan.status !== 'work_remains' || journal.failed.length > 0) {
    return { run: latest.id, plan, committed: plan.status === 'complete' };
  }
  throw new Problem('plan_incomplete', 'There is no unfinished run to resume, and a new one redoes the fresh stages.', {
    hint,
  });
}

async function chooseRun(project: Project, runs: Runs, options: RunOptions): Promise<Run> {
  const { unfinished } = runs;
  if (options.new) return startChain(project, runs);
  if (!unfinished || options.resume || !hasFresh(project)) return joinRun(project, runs);
  const tried = await project.client.call('listAttempts', { params: { run: unfinished.id }, query: { limit: 1 } });
  if (tried.items.length > 0) {
    throw new Problem('unsettled', `The run of ${unfinished.created_at} is unfinished, and has fresh stages.`, {
      hint: `Keep what they made with "${commandLine(options, 'resume')}", or redo them with "${commandLine(options, 'run', '--new')}".`,
    });
  }
  return joinRun(project, runs);
}
