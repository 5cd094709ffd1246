import { resolve } from 'node:path';
import type { Workbench } from '../../client/workbench.js';
import { compileManifest, type StageNode } from '../../core/graph.js';
import { Problem } from '../../core/problem.js';
import { surveyStage } from '../../workspace/survey.js';
import { Courier } from '../runner/deliver.js';
import { Journal } from '../runner/journal.js';
import { Shelter } from '../runner/shelter.js';
import { look } from './look.js';
import type { Project } from './project.js';

/** Lends the library the command's own scanner, set-aside folder and deliveries. */
export function workbenchOf(subject: Pick<Project, 'client' | 'manifest'>, run: string, folder: string): Workbench {
  const root = resolve(folder);
  const graph = compileManifest(subject.manifest);
  const project: Project = { ...subject, graph, root, scanning: { root } };
  const nodeOf = (name: string) => graph.stages.get(name) as StageNode;

  return {
    look: () => look(project, { id: run }),
    list: (stage) => surveyStage(graph, nodeOf(stage), project.scanning),

    async setAside(stage, before, remove) {
      const shelter = new Shelter(root, new Journal());
      await shelter.prepare(nodeOf(stage).spec, remove);
      return (after) => shelter.release(before, after);
    },

    async deliver(plan) {
      const journal = new Journal();
      const rounds = new Courier({ project, run, journal, signal: new AbortController().signal }).dispatch(plan);
      await Promise.all(rounds);
      const [failure] = journal.failed;
      if (failure) throw new Problem('destination_error', failure.detail);
      return rounds.length > 0;
    },
  };
}
