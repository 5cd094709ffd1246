// A plan belongs to a snapshot and never changes. This reads it, and what people have decided since it was made.
import type { ComponentChildren } from 'preact';
import type { Plan } from '../../contract/plan.js';
import type { LedgerEvent } from '../../contract/reports.js';
import type { Run } from '../../contract/runs.js';
import { gist } from '../activity.js';
import type { GetArguments } from '../api.js';
import { count, sentence } from '../format.js';
import { type Reading, useImmutable, useLive } from '../live.js';
import { Empty, Loaded, Notice } from '../ui/layout.js';
import { Verbatim, When } from '../ui/text.js';

const PLAN = '/v1/runs/{run}/snapshots/{snapshot}/plan';
type Selection = Omit<GetArguments<typeof PLAN>, 'run' | 'snapshot'>;

/** What the tabs of a run share. */
export interface RunView {
  run: Run;
  /** The latest plan, without its artifacts. */
  head: Reading<Plan>;
  /** Decisions that it does not know of, newest first. */
  since: LedgerEvent[];
}

/** Artifacts of the run's latest plan, or of another snapshot's. Without a `selection` it reads nothing. */
export const useArtifacts = (run: Run, selection: Selection | undefined, snapshot = run.plan?.snapshot) =>
  useImmutable(PLAN, selection && snapshot ? { run: run.id, snapshot, ...selection } : undefined);

/** Far more than people decide between two looks. */
const RECENT_EVENTS = 200;

const isDecision = ({ type, data }: LedgerEvent): boolean =>
  'ruling' in data || 'decision' in data || data.source === 'operator' || type.includes('frozen');

export function useRunView(run: Run): RunView {
  const head = useImmutable(PLAN, run.plan && { run: run.id, snapshot: run.plan.snapshot, limit: 0 });
  const planned = head.data?.position ?? run.position;
  // A decision may have come through any run of the pipeline.
  const feed = { pipeline: run.pipeline, order: 'newest', limit: RECENT_EVENTS } as const;
  const events = useLive('/v1/events', planned < run.position && run.status !== 'committed' ? feed : undefined);
  const since = events.data?.items.filter((event) => event.position > planned && isDecision(event)) ?? [];
  return { run, head, since };
}

export const ruledSince = (since: LedgerEvent[], path: string, stage: string): LedgerEvent | undefined =>
  since.find(({ data }) => 'ruling' in data && (data.path === path || (!data.path && data.stage === stage)));

const SHOWN_DECISIONS = 5;

export function DecidedSince({ since }: { since: LedgerEvent[] }) {
  if (since.length === 0) return null;
  return (
    <Notice tone="work" title={`${count(since.length, 'decision')} since this plan.`}>
      {since.length === 1 ? 'It takes' : 'They take'} effect at the pipeline’s next look, such as{' '}
      <code>relict resume</code>.
      <ul>
        {since.slice(0, SHOWN_DECISIONS).map((event) => (
          <li key={event.hash}>
            {sentence(event.type)}: <Verbatim text={`${gist(event)} · ${event.principal}`} />, <When time={event.at} />
          </li>
        ))}
        {since.length > SHOWN_DECISIONS && <li>The timeline has the others.</li>}
      </ul>
    </Notice>
  );
}

export function WithPlan({ from, children }: { from: Reading<Plan>; children: (plan: Plan) => ComponentChildren }) {
  if (from.data || from.busy || from.problem) return <Loaded from={from}>{children}</Loaded>;
  return (
    <Empty title="There is no plan yet.">
      One is made when the pipeline commits a snapshot, as <code>relict run</code> and <code>relict reconcile</code> do.
    </Empty>
  );
}
