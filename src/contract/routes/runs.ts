import { AsOf, Choice, Exact, Name, Open, Optional, Page, Paging, Reason, Text } from '../common.js';
import { ControlPack } from '../control-pack.js';
import { Release } from '../evidence.js';
import { Manifest } from '../manifest.js';
import type { Route } from '../route.js';
import { Pipeline, ReconciliationHead, Run, RunStatus } from '../runs.js';

const Decision = Exact({ reason: Reason, as_of: AsOf });
const CLOSED = ['run_committed', 'run_superseded', 'run_cancelled'] as const;

export const runRoutes = {
  createRun: {
    method: 'POST',
    path: '/v1/runs',
    role: 'pipeline',
    summary: 'Start a run under a pinned manifest, or continue an unfinished one',
    body: Exact({ id: Optional(Name()), manifest: Manifest, continues: Optional(Name()) }),
    reply: Run,
    statuses: [201, 200],
    problems: ['invalid_manifest', 'not_found', 'manifest_conflict', 'state_corrupt', ...CLOSED],
  },
  listRuns: {
    method: 'GET',
    path: '/v1/runs',
    role: 'reader',
    summary: 'List runs, newest first',
    query: Exact({
      pipeline: Optional(Name()),
      status: Optional(RunStatus),
      q: Optional(Text("Part of a run's id or pipeline.")),
      ...Paging,
    }),
    reply: Page(Run),
  },
  getRun: { method: 'GET', path: '/v1/runs/{run}', role: 'reader', summary: "Read a run's status", reply: Run },
  getManifest: {
    method: 'GET',
    path: '/v1/runs/{run}/manifest',
    role: 'reader',
    summary: "Read a run's pinned manifest",
    reply: Manifest,
    problems: ['state_corrupt'],
  },
  commitRun: {
    method: 'POST',
    path: '/v1/runs/{run}/commit',
    role: 'pipeline',
    summary: 'Reconcile a complete plan and commit the run as a release',
    body: Exact({ snapshot: Name() }),
    reply: Open({ ...Run.properties, reconciliation: ReconciliationHead, release: Release }),
    problems: ['plan_incomplete', 'snapshot_stale', 'snapshot_open', 'snapshot_dropped', 'unsettled', ...CLOSED],
  },
  getRelease: {
    method: 'GET',
    path: '/v1/runs/{run}/release',
    role: 'reader',
    summary: "Read a committed run's release receipt",
    query: Exact({ format: Optional(Choice(['json', 'sha256sum', 'in-toto'])) }),
    reply: Release,
    answers: ['text/plain', 'application/vnd.in-toto+json'],
  },
  cancelRun: {
    method: 'POST',
    path: '/v1/runs/{run}/cancel',
    role: 'pipeline',
    summary: 'Cancel a run. Its workers learn of it from their heartbeats',
    body: Decision,
    reply: Run,
    problems: ['run_committed', 'run_superseded', 'stale_decision'],
  },
  freezeRun: {
    method: 'POST',
    path: '/v1/runs/{run}/freeze',
    role: 'operator',
    summary: 'Stop every new attempt and effect in a run and those that continue it',
    body: Decision,
    reply: Run,
    problems: [...CLOSED, 'stale_decision'],
  },
  unfreezeRun: {
    method: 'POST',
    path: '/v1/runs/{run}/unfreeze',
    role: 'operator',
    summary: "Lift a run's freeze",
    body: Decision,
    reply: Run,
    problems: [...CLOSED, 'stale_decision'],
  },
  getControlPack: {
    method: 'GET',
    path: '/v1/runs/{run}/control-pack',
    role: 'reader',
    summary: 'Read what failed, who may act, and the ordered steps',
    query: Exact({ format: Optional(Choice(['json', 'markdown'])) }),
    reply: ControlPack,
    answers: ['text/markdown'],
  },
  listPipelines: {
    method: 'GET',
    path: '/v1/pipelines',
    role: 'reader',
    summary: 'List pipelines by name',
    query: Exact(Paging),
    reply: Page(Pipeline),
  },
  getPipeline: {
    method: 'GET',
    path: '/v1/pipelines/{pipeline}',
    role: 'reader',
    summary: "Read a pipeline's position and freeze",
    reply: Pipeline,
  },
  freezePipeline: {
    method: 'POST',
    path: '/v1/pipelines/{pipeline}/freeze',
    role: 'operator',
    summary: 'Stop every new attempt and effect in a pipeline',
    body: Decision,
    reply: Pipeline,
    problems: ['stale_decision'],
  },
  unfreezePipeline: {
    method: 'POST',
    path: '/v1/pipelines/{pipeline}/unfreeze',
    role: 'operator',
    summary: "Lift a pipeline's freeze",
    body: Decision,
    reply: Pipeline,
    problems: ['stale_decision'],
  },
  reviewRestore: {
    method: 'POST',
    path: '/v1/pipelines/{pipeline}/restore-review',
    role: 'operator',
    summary: 'Declare that every effect since the restored backup is accounted for',
    body: Exact({ reason: Reason }),
    reply: Pipeline,
  },
} as const satisfies Record<string, Route>;
