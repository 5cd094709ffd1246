import { Type } from '@sinclair/typebox';
import { SLICE_ENTRIES } from '../../core/limits.js';
import {
  AsOf,
  Choice,
  Count,
  Dictionary,
  Exact,
  Flag,
  List,
  Name,
  Open,
  Optional,
  Page,
  Paging,
  Path,
  Reason,
  Sha256,
  Str,
  Text,
} from '../common.js';
import { Delivery, FileEntry, ObjectEntry, Receipt, Release } from '../evidence.js';
import { Manifest } from '../manifest.js';
import { DeliveryAction, Plan, ProductionAction } from '../plan.js';
import type { Route } from '../route.js';
import { Difference, Position, ReceiptResult, Reconciliation, ReconciliationHead, Snapshot } from '../runs.js';

const Files = List(FileEntry);
const Destinations = Optional(
  Dictionary(Type.Union([List(ObjectEntry), Str("A listing tool's output, in any supported format.")]), {
    description: 'By name. An empty list means an empty destination; one left out was not listed.',
  }),
);
const Partial = Optional(Flag('What it omits is unknown instead of absent.'));
const Look = {
  partial: Partial,
  as_of: Optional(Count("The pipeline's `position` from before the listing began.")),
  commit: Optional(Flag('False leaves it open for parts.')),
};
const UNREADY = ['snapshot_open', 'snapshot_dropped'] as const;

export const recordRoutes = {
  postReceipts: {
    method: 'POST',
    path: '/v1/runs/{run}/receipts',
    role: 'pipeline',
    summary: 'Record what was produced or published. A bad receipt never fails the batch',
    body: Exact({ receipts: List(Receipt) }),
    reply: Open({ results: List(ReceiptResult) }),
  },
  postDeliveries: {
    method: 'POST',
    path: '/v1/runs/{run}/deliveries',
    role: 'pipeline',
    summary: 'Record what a sender saw happen',
    body: Exact({ deliveries: List(Delivery) }),
    reply: Open({ recorded: Count(), position: Position }),
  },
  importRelease: {
    method: 'POST',
    path: '/v1/runs/{run}/imports',
    role: 'operator',
    summary: "Take a release receipt's artifacts, deliveries and effects into the ledger",
    body: Exact({ release: Release }),
    reply: Open({ results: List(ReceiptResult), effects: Count() }),
  },
  createRuling: {
    method: 'POST',
    path: '/v1/runs/{run}/rulings',
    role: 'operator',
    summary: 'Accept or revoke bytes, or ask for a path or a stage to be redone',
    body: Exact({
      path: Optional(Path()),
      stage: Optional(Name('For `redo`, in place of a path.')),
      sha256: Optional(Sha256('Required for `accept` and `revoke`.')),
      ruling: Choice(['accept', 'revoke', 'redo']),
      reason: Reason,
      as_of: AsOf,
      snapshot: Optional(Name('For `accept`: the one decided on. It is refused if the last look saw other inputs.')),
    }),
    reply: Open({ ruling: Str(), paths: List(Str()), position: Position }),
    statuses: [201],
    problems: ['look_needed', 'stale_decision', ...UNREADY],
  },
  createSnapshot: {
    method: 'POST',
    path: '/v1/runs/{run}/snapshots',
    role: 'pipeline',
    summary: 'Commit a listing of files and destinations, and store its plan',
    query: Exact(Look, { description: 'For a listing posted as text.' }),
    body: Exact({ files: Files, destinations: Destinations, ...Look }),
    accepts: ['text/plain'],
    reply: Snapshot,
    statuses: [201],
    problems: ['invalid_listing', 'state_corrupt'],
  },
  addSnapshotPart: {
    method: 'POST',
    path: '/v1/runs/{run}/snapshots/{snapshot}/parts',
    role: 'pipeline',
    summary: 'Add files or objects to an open snapshot',
    query: Exact({ destination: Optional(Name('For a listing posted as text: it lists this destination.')) }),
    body: Exact({ files: Optional(Files), destinations: Destinations }),
    accepts: ['text/plain'],
    reply: Snapshot,
    problems: ['invalid_listing', 'snapshot_committed', 'snapshot_dropped'],
  },
  commitSnapshot: {
    method: 'POST',
    path: '/v1/runs/{run}/snapshots/{snapshot}/commit',
    role: 'pipeline',
    summary: 'Commit an open snapshot, and store its plan',
    body: Exact({}),
    reply: Snapshot,
    problems: ['invalid_listing', 'snapshot_committed', 'snapshot_dropped', 'state_corrupt'],
  },
  listSnapshots: {
    method: 'GET',
    path: '/v1/runs/{run}/snapshots',
    role: 'reader',
    summary: "List a run's snapshots, newest first",
    query: Exact(Paging),
    reply: Page(Snapshot),
  },
  getPlan: {
    method: 'GET',
    path: '/v1/runs/{run}/snapshots/{snapshot}/plan',
    role: 'reader',
    summary: "Read a snapshot's plan. Filters and paging apply to its artifacts",
    query: Exact({
      action: Optional(ProductionAction),
      delivery: Optional(DeliveryAction),
      lost: Optional(Flag('Only artifacts whose receipted bytes are gone.')),
      stages: Optional(Flag('False leaves `stages` empty, for a reader that already has them.')),
      stage: Optional(Name()),
      path: Optional(Path()),
      q: Optional(Text('Part of a path.')),
      limit: Optional(Type.Integer({ minimum: 0, maximum: SLICE_ENTRIES })),
      cursor: Paging.cursor,
    }),
    reply: Plan,
    problems: UNREADY,
  },
  diffSnapshots: {
    method: 'GET',
    path: '/v1/runs/{run}/snapshots/{snapshot}/diff',
    role: 'reader',
    summary: 'List what differs from another snapshot of the pipeline',
    query: Exact({ from: Name(), ...Paging }),
    reply: Open({ ...Page(Difference).properties, total: Count() }),
    problems: UNREADY,
  },
  previewPlan: {
    method: 'POST',
    path: '/v1/plans',
    role: 'reader',
    summary: "Plan against the pipeline's history, storing nothing",
    body: Exact({
      manifest: Manifest,
      continues: Optional(Name()),
      files: Files,
      destinations: Destinations,
      receipts: Optional(List(Receipt)),
      partial: Partial,
    }),
    reply: Plan,
    problems: ['invalid_manifest', 'invalid_listing', 'not_found'],
  },
  reconcile: {
    method: 'POST',
    path: '/v1/runs/{run}/reconciliations',
    role: 'pipeline',
    summary: 'Repair the records from a snapshot',
    body: Exact({ snapshot: Name() }),
    reply: Reconciliation,
    statuses: [201, 200],
    problems: UNREADY,
  },
  listReconciliations: {
    method: 'GET',
    path: '/v1/runs/{run}/reconciliations',
    role: 'reader',
    summary: "List a run's reconciliations, newest first",
    query: Exact(Paging),
    reply: Page(ReconciliationHead),
  },
} as const satisfies Record<string, Route>;
