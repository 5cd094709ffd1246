// `relict run` and `relict resume`.

import { findRuns } from '../../client/runs.js';
import { preview } from '../project/look.js';
import { type Project, withProject } from '../project/project.js';
import { contextOf } from '../render/next.js';
import { reportPreview } from '../render/preview.js';
import { report } from '../render/report.js';
import type { Host } from '../verb.js';
import { assertSameParams, chooseRun, resumeFinished } from './chain.js';
import { crashPoint } from './crash.js';
import { drive, type Result } from './drive.js';
import type { Settings } from './options.js';
import { recover } from './recover.js';
import { exitCodeOfRun, renderReport, reportOf } from './report.js';
import { occupy, type Work } from './runner.js';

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
  reportPreview(plan, await contextOf(project, options, unfinished));
}
