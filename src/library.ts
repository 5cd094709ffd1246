// `relict/client`. It loads no server code, and the scanner only when a run is opened.
import type { RelictClient } from './client/client.js';
import { PipelineRun } from './client/pipeline-run.js';
import { findRuns, joinRun, startChain } from './client/runs.js';
import type { Manifest } from './contract/manifest.js';

export { RelictClient } from './client/client.js';
export type { EffectTry } from './client/effect.js';
export { Hold } from './client/hold.js';
export type { StageAttempt } from './client/pipeline-run.js';
export { Problem } from './core/problem.js';
export type { Manifest, PipelineRun };

interface RunOptions {
  /** The folder that the manifest's paths start from. The current one by default. */
  root?: string;
  /** Cancel any unfinished run and begin a new chain, so that `fresh` stages are done again. */
  newChain?: boolean;
}

/** Carries on with the pipeline's unfinished run, or starts one. */
export async function openRun(
  client: RelictClient,
  manifest: Manifest,
  options: RunOptions = {},
): Promise<PipelineRun> {
  const subject = { client, manifest };
  const runs = await findRuns(subject);
  const { id } = await (options.newChain ? startChain(subject, runs) : joinRun(subject, runs));
  const { workbenchOf } = await import('./cli/project/workbench.js');
  return new PipelineRun(client, id, manifest, workbenchOf(subject, id, options.root ?? '.'));
}
