// The ledger's current-state rows. Their JSON is the stored format: add optional fields, and rename nothing.
// A `news` field is the position of the last event that could make an earlier look or decision stale.
import type { Grant } from '../contract/access.js';
import type { AttemptOutcome } from '../contract/attempts.js';
import type { EffectRequest, Evidence, Progress } from '../contract/effects.js';
import type { Measured } from '../contract/evidence.js';
import type { ExtractionStatus } from '../contract/extractions.js';
import type { EffectOptions } from '../contract/manifest.js';
import type { CheckResult, PlanStatus, PlanTotals } from '../contract/plan.js';
import type { Counts, ReconciliationHead, RunStatus, Signed } from '../contract/runs.js';
import type { ByteDigest, Definition, WorkKey } from './digest.js';

/** What is known of some content. */
export interface Bytes {
  sha256: ByteDigest;
  size?: number;
  generation?: string;
  digests?: Record<string, string>;
  measured?: Measured;
}

export interface WorkRecord {
  definition: Definition;
  /** What the definition is a digest of. Unknown when a receipt named a definition from elsewhere. */
  parts?: Record<string, unknown>;
  /** Sorted by path. Null for an input that was absent or had no digest. */
  inputs: [path: string, bytes: ByteDigest | null][];
}

export interface ReceiptRecord extends Bytes {
  work: WorkKey;
  /** Where it stands for work done before this ledger watched: the position at which that came to light. */
  earlier?: number;
  /** A reconciliation has counted it as lost. */
  lost?: true;
}

/** How unreceipted bytes came to be. */
export interface Origin {
  work: WorkKey;
  /** With no look before them, the position of their first. */
  presumed?: number;
  /** An input was once seen to be newer than these presumed bytes. */
  doubted?: true;
  attempt?: string;
  ended?: 'succeeded' | 'failed';
}

/** The last look at an output. */
export interface Sighting {
  /** The position from which the look that last changed this was made. */
  since?: number;
  under: WorkKey;
  found?: Bytes & { origin: Origin };
  /** The first bytes seen since a snapshot last found it absent, where those are not the ones found. */
  first?: ByteDigest;
  /** It was there at the first look, with no digest. */
  unidentified?: true;
  /** The attempt to which any new bytes belong. */
  during?: Pick<Origin, 'work' | 'attempt' | 'ended'>;
}

export interface PathRecord {
  seen?: Sighting;
  /** The latest. Those that it displaced are `receipt` rows, and `archived` says that there are some. */
  receipt?: ReceiptRecord;
  archived?: true;
  /** An incomplete receipt: it supplies only a digest and measurements. */
  hint?: Bytes;
  /** Why the last receipt offered could not be read. */
  invalid?: string;
  /** Marks of the receipts lately found on disk, which are offered again at every look. */
  offered?: string[];
  revoked?: { sha256: ByteDigest; reason: string }[];
  redo?: string;
  /** The position of its last ruling. */
  ruled?: number;
  news?: number;
  /** The snapshot whose reconciliation that news was. */
  newsFrom?: string;
}

/** One key at one location. */
export interface ObjectRecord {
  /** `refuted` while the last listing of the key disagrees with it. */
  delivery?: Bytes & { outcome: 'delivered' | 'failed' | 'unknown'; refuted?: true };
  /** `released` once a committed run has vouched for it. */
  publication?: Bytes & { released?: true };
}

export interface StageRecord {
  fence: number;
  attempt?: string;
  /** That attempt succeeded, so a plan need not read it. */
  clean?: true;
  /** The position at which an attempt last started or finished. */
  worked?: number;
  redo?: true;
  /** Its unsettled extraction. */
  extraction?: string;
  /** How many of its effects have been delivered, and the key of the last. */
  delivered?: { count: number; key: string };
  /** How many of its effects are unsettled, and how many await an outcome from each attempt. */
  unsettled?: number;
  flying?: Record<string, number>;
  /** The position at which one of its effects was last tried or settled. */
  effected?: number;
  news?: number;
}

/** One stage under one work key. */
export interface Tally {
  tries: number;
  succeeded?: true;
}

/** What a stage's effect is about. Each field is a digest, so that only sameness can be asked. */
export interface Basis {
  work: WorkKey;
  chain: string;
  recipe: string;
  /** Null while some input is unknown. */
  inputs: string | null;
  sources: string;
  /** The work keys and rulings of its produced inputs. */
  made: string;
  /** The addresses and rulings of everything upstream. Only a snapshot can tell. */
  lineage?: string;
}

/** The first few reasons why an attempt that called itself a success was not one. */
export interface Shortfall {
  refused: { path: string; reason: string; checks?: CheckResult[] }[];
  inputs_changed: string[];
}

export interface AttemptRecord {
  id: string;
  run: string;
  chain: string;
  rank: number;
  stage: string;
  worker: string;
  principal: string;
  fence: number;
  work: WorkKey;
  basis?: Basis;
  leaseMs: number;
  startedAt: number;
  expiresAt: number;
  finished?: { at: number; outcome: AttemptOutcome; detail?: string; shortfall?: Shortfall };
  stopped?: { at: number; proof: string };
  superseded?: true;
  cursor?: unknown;
  session?: string;
}

export interface BoundRequest extends EffectRequest {
  /** For a declared effect, so that new code or inputs void an approval. */
  work?: WorkKey;
  /** A digest of each top-level field of the payload, to say which drifted. */
  fields?: Record<string, string>;
}

export interface Try {
  startedAt: number;
  /** These are absent from a try that was presumed, or made outside Relict. */
  attempt?: string;
  principal?: string;
  payload?: string;
  basis?: Basis;
  outcome?: 'delivered' | 'not_delivered' | 'partial' | 'unknown';
  /** A mark of the report that contradicted its outcome. */
  contradicted?: string;
}

export interface ApprovalRecord {
  status: 'needed' | 'approved' | 'denied' | 'voided';
  requester?: string;
  by?: string;
  expiresAt?: number;
  /** The request that had been approved or tried, before it changed. */
  was?: BoundRequest;
}

export interface EffectRecord {
  key: string;
  stage: string;
  run: string;
  chain: string;
  rank: number;
  since: number;
  options: EffectOptions;
  request: BoundRequest;
  basis?: Basis;
  approval?: ApprovalRecord;
  tries: Try[];
  /** How many tries an operator has closed by re-arming it. */
  closed?: number;
  evidence: Evidence[];
  result?: unknown;
  progress?: Progress;
  compensated?: true;
  /** Some try is. */
  contradicted?: true;
  /** It has been counted among its stage's deliveries. */
  counted?: true;
  presumed?: 'earlier_run' | 'restore';
  /** The last restore that cast doubt on it. */
  restore?: number;
  news: number;
}

export interface ExtractionRecord {
  id: string;
  run: string;
  chain: string;
  rank: number;
  stage: string;
  status: ExtractionStatus;
  createdAt: number;
  maxTries: number;
  session?: string;
  /** Blobs: the schema with the baseline, and each try. */
  brief: string;
  tries: string[];
  /** A digest of the last submission, so that repeating it is safe. */
  submitted?: string;
  settled?: Signed;
  news: number;
}

export interface SnapshotRecord {
  id: string;
  run: string;
  rank: number;
  createdAt: number;
  partial: boolean;
  asOf?: number;
  /** Documents: the parts received so far, or the one committed listing. */
  listing: string[];
  entries: number;
  /** `plan` and `stages` are documents. */
  commit?: { position: number; plan: string; stages: string; status: PlanStatus; totals: PlanTotals };
  dropped?: true;
}

/** Keyed by its snapshot. */
interface ReconciliationRecord {
  head: ReconciliationHead;
  run: string;
  rank: number;
  /** A document. */
  items: string;
}

interface PipelineRecord {
  frozen?: Signed;
  /** The last restore that an operator has reviewed. */
  reviewed?: number;
  /** A committed run whose latest plan shows loss or holds. */
  troubled?: string;
  /** The position of the last retention, which deletes every blob that no row names. */
  retained?: number;
  news?: number;
}

export interface RunRecord {
  id: string;
  status: RunStatus;
  manifest: string;
  chain: string;
  continues?: string;
  supersededBy?: string;
  objective?: string;
  stages: number;
  artifacts: number;
  createdAt: number;
  createdBy: string;
  activeAt: number;
  /** When each of its leases expires, by attempt. */
  leases: Record<string, number>;
  plan?: { snapshot: string; status: PlanStatus; totals: PlanTotals };
  repairs: Counts;
  dataLoss: number;
  /** Destinations that refused a copy. */
  copyRefused?: string[];
  /** What its recovery saved has been counted. */
  saved?: true;
  frozen?: Signed;
  cancelled?: Signed;
  /** `receipt` is a document, which leaves out what this row already says. The counts are those at the commit. */
  release?: { snapshot: string; at: number; receipt: string; repairs: Counts; dataLoss: number };
  news: number;
}

/** Keyed by the digest of its secret. */
export interface TokenRecord extends Grant {
  id: string;
  rank: number;
  createdAt: number;
  revokedAt?: number;
}

export interface Rows {
  pipeline: PipelineRecord;
  path: PathRecord;
  receipt: ReceiptRecord;
  work: WorkRecord;
  object: ObjectRecord;
  stage: StageRecord;
  tally: Tally;
  attempt: AttemptRecord;
  effect: EffectRecord;
  extraction: ExtractionRecord;
  snapshot: SnapshotRecord;
  reconciliation: ReconciliationRecord;
  token: TokenRecord;
  restore: { at: number };
}
