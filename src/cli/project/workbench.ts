import { resolve } from 'node:path';
import type { Workbench } from '../../client/workbench.js';
import { compileManifest, stageNamed } from '../../core/graph.js';
import { Problem } from '../../core/problem.js';
import { withMark } from '../../workspace/process/command.js';
import { orNothing } from '../../workspace/process/table.js';
import { newMark, workerText } from '../../workspace/process/worker.js';
import { surveyStage } from '../../workspace/survey.js';
import { deliverAll } from '../runner/deliver.js';
import { Journal } from '../runner/journal.js';
import { Shelter } from '../runner/shelter.js';
import { abandonedIn } from './abandoned.js';
import type { Look } from './look.js';
import type { Project } from './project.js';

/** Every child of this process inherits it, so that whoever comes after a crash can tell whether any lives. */
const mark = newMark();

/** Lends the library the command's own scanner, set-aside folder, deliveries and proof that a worker is gone. */
export function workbenchOf(subject: Pick<Project, 'client' | 'manifest'>, run: string, folder: string): Workbench {
  const root = resolve(folder);
  const graph = compileManifest(subject.manifest);
  const project: Project = { ...subject, graph, root, scanning: { root } };
  if (!process.env.RELICT_MARKS?.includes(mark)) process.env.RELICT_MARKS = withMark(mark);

  const lost = new Set<string>();

  async function look(): Promise<Look> {
    const journal = new Journal(lost);
    const seen = await deliverAll({ project, run, journal, signal: new AbortController().signal });
    const [failure] = journal.failed;
    if (failure) throw new Problem('destination_error', failure.detail);
    const abandoned = abandonedIn(seen.plan);
    for (const { attemptId: attempt, proof } of abandoned) {
      await subject.client.call('stopAttempt', { params: { run, attempt }, body: { proof } });
    }
    return abandoned.length > 0 ? look() : seen;
  }

  return {
    look,
    // A system whose processes cannot be listed proves nothing, and leaves it to the lease.
    provableWorker: orNothing(() => workerText(mark)),
    list: (stage) => surveyStage(graph, stageNamed(graph, stage), project.scanning),

    async setAside(attempt, before, needed) {
      const shelter = new Shelter(root, new Journal());
      await shelter.prepare(stageNamed(graph, attempt.stage).spec, needed, attempt);
      return (after) => shelter.release(before, after);
    },
  };
}
