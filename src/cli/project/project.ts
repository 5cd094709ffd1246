import type { RelictClient } from '../../client/client.js';
import type { Manifest } from '../../contract/manifest.js';
import type { Run } from '../../contract/runs.js';
import { compileManifest, type Graph } from '../../core/graph.js';
import { loadManifest } from '../../workspace/manifest/index.js';
import type { SurveyOptions } from '../../workspace/survey.js';
import { withClient } from '../connect.js';
import type { Host } from '../verb.js';
import type { ProjectOptions } from './options.js';

/** A manifest, its workspace and its ledger. */
export interface Project {
  manifest: Manifest;
  graph: Graph;
  root: string;
  client: RelictClient;
  /** For `survey`, `surveyStage` and `scan`. */
  scanning: SurveyOptions;
}

export interface OpenOptions extends ProjectOptions {
  /** Creates and changes nothing: no ledger, no cache. */
  readOnly?: boolean;
  /** A manifest that comes from somewhere other than a file. */
  given?: Pick<Project, 'manifest' | 'root'>;
}

/** Opens the project for as long as `use` takes. */
export async function withProject<T>(
  host: Host,
  options: OpenOptions,
  use: (project: Project) => Promise<T>,
): Promise<T> {
  const { file, set, listing, rehash, readOnly, given } = options;
  const { manifest, root } = given ?? (await loadManifest({ file, set, cwd: process.cwd() }));
  const graph = compileManifest(manifest);
  const listings = listing && (await (await import('./listings.js')).readListings(listing, manifest));
  const scanning: SurveyOptions = { root, rehash, listings, cache: readOnly ? 'read-only' : 'use' };
  return withClient(host, { root, readOnly }, (client) => use({ manifest, graph, root, client, scanning }));
}

export const hasFresh = ({ manifest }: Project): boolean => manifest.stages.some(({ fresh }) => fresh);

/** Whether no stage has been attempted in the run's chain. */
export async function isUntried({ client }: Project, { id }: Pick<Run, 'id'>): Promise<boolean> {
  return (await client.call('listAttempts', { params: { run: id }, query: { limit: 1 } })).items.length === 0;
}

/** Whether the run has fresh stages and has tried nothing, so that working in it begins a new night. */
export const hasFreshAhead = async (project: Project, run: Pick<Run, 'id'>): Promise<boolean> =>
  hasFresh(project) && (await isUntried(project, run));
