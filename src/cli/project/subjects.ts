import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import type { Run } from '../../contract/runs.js';
import { type Artifact, compileManifest, type Graph, type StageNode } from '../../core/graph.js';
import { foldersAbove, pathKey } from '../../core/paths.js';
import { Problem, quote } from '../../core/problem.js';
import { didYouMean } from '../../core/suggest.js';
import { typedPath } from '../render/next.js';
import { some } from '../render/words.js';
import { runOf, type Scope } from './scope.js';

/** Guards without a manifest file pin one run for each step, so a path may belong to a run before the latest. */
const SEARCHED_RUNS = 200;

/** The workspace path that a typed one means. Without a manifest there is no root, so it is taken as written. */
export function keyOf({ project }: Scope, typed: string): string {
  if (!project) return pathKey(typed);
  const path = relative(project.root, resolve(typed)).split(sep).join('/');
  // Typed outside the workspace, and naming nothing there, it can only be the path that a plan printed.
  return pathKey(path.startsWith('../') && !existsSync(typed) ? typed : path);
}

/** A folder may be typed with or without its `/`. */
export const outputAt = ({ artifacts }: Graph, key: string): Artifact | undefined =>
  artifacts.get(key) ?? artifacts.get(`${key}/`);

export const folderAround = ({ artifacts }: Graph, key: string): Artifact | undefined =>
  foldersAbove(key)
    .map((folder) => artifacts.get(folder))
    .find(Boolean);

export function notDeclared(scope: Scope, graph: Graph, typed: string, stagesToo: boolean): Problem {
  const asTyped = (path: string) => (scope.project ? typedPath(scope.project.root, path) : path);
  const key = keyOf(scope, typed);
  const folder = folderAround(graph, key);
  if (folder) {
    const detail = `${quote(typed)} is part of the output ${quote(folder.key)}, which is judged whole.`;
    return new Problem('not_found', detail, { hint: `Name the folder: ${quote(asTyped(folder.key))}.` });
  }
  const paths = [...graph.artifacts.keys()];
  const elsewhere = paths.find((path) => `/${path}`.endsWith(`/${pathKey(typed)}`));
  const known = [...(stagesToo ? graph.stages.keys() : []), ...paths.map(asTyped)];
  const guess = elsewhere ? ` Did you mean ${quote(asTyped(elsewhere))}?` : didYouMean(typed, known);
  const what = stagesToo ? 'neither a stage nor an output' : 'not an output';
  return new Problem('not_found', `${quote(typed)} is ${what} of ${quote(graph.manifest.pipeline)}.${guess}`, {
    hint: `Choose from: ${some(known) || 'nothing, as it declares no outputs'}.`,
  });
}

/** With no manifest at hand: the newest run whose pinned manifest declares `typed`, or else the selected run. */
export async function runDeclaring(scope: Scope, typed: string): Promise<{ run: Run; graph: Graph }> {
  const { client, options } = scope;
  const pinned = async (run: Run) => ({
    run,
    graph: compileManifest(await client.call('getManifest', { params: { run: run.id } })),
  });
  const declares = ({ graph }: { graph: Graph }) =>
    stagesCalled(graph, typed).length > 0 || outputAt(graph, keyOf(scope, typed));
  const selected = await pinned(await runOf(scope));
  if (options.run !== undefined || declares(selected)) return selected;
  const { items } = await client.call('listRuns', { query: { pipeline: selected.run.pipeline, limit: SEARCHED_RUNS } });
  const seen = new Set([selected.run.manifest_digest]);
  for (const run of items) {
    if (seen.has(run.manifest_digest)) continue;
    seen.add(run.manifest_digest);
    const earlier = await pinned(run);
    if (declares(earlier)) return earlier;
  }
  return selected;
}

/** The plan of a run's latest snapshot. */
export function storedPlan({ client }: Scope, run: Run, query: { stage?: string; limit?: number } = {}) {
  if (run.plan) return client.call('getPlan', { params: { run: run.id, snapshot: run.plan.snapshot }, query });
  throw new Problem('not_found', `The run ${quote(run.id)} has no snapshot, so nothing is known of its files.`, {
    hint: 'Run "relict reconcile" where the files are.',
  });
}

/** The stage of that name, or all the items of the `foreach` stage of that name. */
export function stagesCalled(graph: Graph, name: string): StageNode[] {
  const stage = graph.stages.get(name);
  return stage ? [stage] : graph.order.filter((item) => item.name.startsWith(`${name}@`));
}
