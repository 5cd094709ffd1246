import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { RelictClient } from '../../client/client.js';
import { findRuns, recentRuns } from '../../client/runs.js';
import type { Run } from '../../contract/runs.js';
import { Problem, quote } from '../../core/problem.js';
import { didYouMean } from '../../core/suggest.js';
import { findManifest, pipelineName } from '../../workspace/manifest/index.js';
import { ledgerOf, withClient } from '../connect.js';
import { some } from '../render/words.js';
import type { Host } from '../verb.js';
import { commandLine, manifestOptions, type ProjectOptions, rootOf } from './options.js';
import { type OpenOptions, type Project, withProject } from './project.js';

export interface ScopeOptions extends ProjectOptions {
  pipeline?: string;
  run?: string;
  reason?: string;
}

/** What an operator's verb acts on: the manifest's pipeline, or one named by `--pipeline` or `--run`. */
export interface Scope {
  client: RelictClient;
  options: ScopeOptions;
  /** The manifest's. Left out when there is no manifest, or the pipeline or run was named. */
  pipeline?: string;
  /** Only with `pipeline`, and for a verb that reads the workspace. */
  project?: Project;
}

/** `-f`, `--set`, `--pipeline` and `--run`. */
export const scopeOptions = (command: Command): Command =>
  manifestOptions(command)
    .option('--pipeline <name>', 'act on this pipeline; needs no manifest')
    .option('--run <id>', 'act on this run; needs no manifest');

export const reasonOption = (command: Command): Command =>
  command.option('--reason <text>', 'why; kept in the history with your name');

export const reasonOf = ({ reason }: ScopeOptions): string => reason?.trim() || 'No reason was given.';

type Opening = ScopeOptions & OpenOptions & { all?: boolean };
type Use<T> = (scope: Scope) => Promise<T>;

const isNamed = ({ pipeline, run, all }: Opening) => pipeline !== undefined || run !== undefined || all;
const usesManifest = (options: Opening) =>
  !isNamed(options) && (options.file !== undefined || findManifest(process.cwd()));

export function withScope<T>(host: Host, options: Opening, use: Use<T>): Promise<T> {
  if (!usesManifest(options)) return withLedger(host, options, use);
  return withProject(host, options, (project) =>
    use({ client: project.client, options, pipeline: project.manifest.pipeline, project }),
  );
}

/** Takes only the name from a manifest, so neither a fault in its stages nor a forgotten --set is in the way. */
export async function withLedger<T>(host: Host, options: Opening, use: Use<T>): Promise<T> {
  const place = { root: rootOf(options), readOnly: options.readOnly };
  if (usesManifest(options)) {
    const pipeline = await pipelineName({ ...options, cwd: process.cwd() });
    return withClient(host, place, (client) => use({ client, options, pipeline }));
  }
  assertLedger(place.root);
  const pipeline = isNamed(options) ? options.pipeline : process.env.RELICT_PIPELINE || undefined;
  return withClient(host, place, (client) => use({ client, options: { ...options, pipeline } }));
}

/** A verb typed in the wrong folder must not leave an empty ledger there, and then report that all is well. */
function assertLedger(root: string): void {
  const db = ledgerOf(root);
  if (process.env.RELICT_URL || db.includes('://') || existsSync(db)) return;
  const detail = process.env.RELICT_DB
    ? `RELICT_DB names ${quote(db)}, which does not exist.`
    : 'There is no ledger here.';
  throw new Problem('not_found', detail, {
    hint: "Go to the pipeline's folder, name its manifest with -f FILE, or set RELICT_URL to its server.",
  });
}

/** The pipeline that the options select, if they select one. */
export async function namedPipeline(scope: Scope): Promise<string | undefined> {
  const { options } = scope;
  return options.run === undefined ? (options.pipeline ?? scope.pipeline) : (await runOf(scope)).pipeline;
}

const knownPipelines = async ({ client }: Scope): Promise<string[]> =>
  (await client.call('listPipelines')).items.map(({ name }) => name);

/** The selected pipeline, or else the ledger's only one, or else the one that guards use by default. */
export async function pipelineOf(scope: Scope): Promise<string> {
  const named = await namedPipeline(scope);
  if (named !== undefined) return named;
  const names = await knownPipelines(scope);
  const implied = names.find((name) => names.length === 1 || name === 'default');
  if (implied !== undefined) return implied;
  throw new Problem('usage', `There is no manifest here, and the ledger's pipelines are: ${some(names) || 'none'}.`, {
    hint: 'Choose with --pipeline NAME, --run ID or -f FILE.',
  });
}

/** The named run, or else the one that `resume` would carry on with, or else the latest. */
export async function runOf(scope: Scope): Promise<Run> {
  const { client, options, project } = scope;
  if (options.run !== undefined) {
    const run = await client.call('getRun', { params: { run: options.run } });
    if ((options.pipeline ?? run.pipeline) === run.pipeline) return run;
    throw new Problem('usage', `The run ${quote(run.id)} belongs to the pipeline ${quote(run.pipeline)}.`, {
      hint: 'Leave out --pipeline, or name one of its runs.',
    });
  }
  const pipeline = await pipelineOf(scope);
  const resumable = project && (await findRuns(project)).unfinished;
  // Beside a manifest, its own runs come before those that guards keep for themselves.
  const own = resumable ?? (scope.pipeline === undefined ? undefined : (await recentRuns(client, pipeline))[0]);
  const run = own ?? (await client.call('listRuns', { query: { pipeline, limit: 1 } })).items[0];
  if (run) return run;
  throw await noRuns(scope, pipeline);
}

export async function noRuns(scope: Scope, pipeline: string): Promise<Problem> {
  const { pipeline: own, options } = scope;
  const guess = own ? '' : didYouMean(pipeline, await knownPipelines(scope));
  return new Problem('not_found', `The pipeline ${quote(pipeline)} has no runs.${guess}`, {
    hint: own
      ? `Start one with "${commandLine(options, 'run')}", or record what is there with "${commandLine(options, 'reconcile')}".`
      : 'See the pipelines with "relict status --all".',
  });
}

/** The last line of a decision: how the work goes on. */
export const carryOn = ({ pipeline, options }: Scope): string =>
  pipeline ? `Next: ${commandLine(options, 'resume')}` : 'Next: start the pipeline again, on its own machine.';

/** Another operator's command to type, on the same pipeline or run. */
export function scopedLine({ options }: Scope, ...words: string[]): string {
  const pipeline = options.pipeline === undefined ? [] : ['--pipeline', options.pipeline];
  return commandLine(options, ...words, ...(options.run === undefined ? pipeline : ['--run', options.run]));
}
