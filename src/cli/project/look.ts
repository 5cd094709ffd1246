import type { Receipt } from '../../contract/evidence.js';
import type { Plan } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { pathKey } from '../../core/paths.js';
import { Problem } from '../../core/problem.js';
import { findReceipts } from '../../workspace/found/index.js';
import { type Survey, survey } from '../../workspace/survey.js';
import { warn } from '../output.js';
import type { Project } from './project.js';
import { batchesOf, commitListing, readPlan } from './snapshot.js';

export interface Look {
  /** The committed snapshot's id. */
  snapshot: string;
  plan: Plan;
  survey: Survey;
}

/** Lists the workspace and the destinations, commits that as a snapshot of `run`, and reads its plan. */
export async function look(project: Project, { id: run }: Pick<Run, 'id'>): Promise<Look> {
  const { client } = project;
  const params = { run };
  const { position } = await client.call('getRun', { params });
  const seen = await surveyed(project);
  const found = await unrecordedReceipts(project, seen, run);
  if (found.length > 0) {
    for (const receipts of batchesOf(found)) await client.call('postReceipts', { params, body: { receipts } });
  }
  const snapshot = await commitListing(client, run, seen, position);
  return { snapshot: snapshot.id, plan: await readPlan(client, snapshot), survey: seen };
}

/** The plan that a look would give now, as part of the run `continues` or of a new one. Nothing is stored. */
export async function preview(project: Project, continues?: Pick<Run, 'id'>): Promise<Plan> {
  const seen = await surveyed(project);
  const receipts = await unrecordedReceipts(project, seen, continues?.id);
  return previewOf(project, seen, continues?.id, receipts);
}

async function surveyed({ graph, scanning }: Project): Promise<Survey> {
  const seen = await survey(graph, scanning);
  for (const warning of seen.warnings) warn(warning);
  return seen;
}

/**
 * What earlier runs left on disk about outputs that have no usable receipt. Anywhere else the ledger's word
 * stands: an old lock file must not vouch for a new recipe, nor a sidecar for the attempt that wrote it.
 */
async function unrecordedReceipts(project: Project, seen: Survey, run?: string): Promise<Receipt[]> {
  const { root, manifest, graph, scanning } = project;
  const found = await findReceipts(root, manifest, seen.files, scanning);
  if (found.length === 0) return found;
  // Only the records are asked for, and the inputs are enough to tell which attempts count.
  const inputs = new Set(graph.order.flatMap((stage) => stage.inputs.map(({ key }) => key)));
  const files = seen.files.filter(({ path }) => inputs.has(pathKey(path)));
  const plan = await previewOf(project, { ...seen, files, destinations: {}, partial: true }, run);
  const tried = new Set(plan.stages.filter(({ attempt, tries }) => attempt || tries > 0).map(({ name }) => name));
  const unknown = plan.artifacts.filter(
    ({ stage, record }) => ['absent', 'invalid'].includes(record.receipt) && !tried.has(stage),
  );
  const paths = new Set(unknown.map(({ path }) => pathKey(path)));
  return found.filter(({ path }) => paths.has(pathKey(path)));
}

async function previewOf({ client, manifest }: Project, seen: Survey, continues?: string, receipts?: Receipt[]) {
  const { files, destinations, partial } = seen;
  try {
    return await client.call('previewPlan', { body: { manifest, continues, files, destinations, partial, receipts } });
  } catch (error) {
    if (!(error instanceof Problem) || error.code !== 'too_large') throw error;
    throw new Problem('too_large', 'The listing is too large for a preview, which is one request.', {
      hint: 'Use "relict reconcile", which sends it in parts and prints the same plan.',
    });
  }
}
