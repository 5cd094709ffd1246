// The first screen of a run: what broke, what survived, and what a person must decide.
import type { PlanTotals } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { bytes, number, sum } from '../format.js';
import { useLive } from '../live.js';
import { runLink } from '../place.js';
import { Badge, Meter, type Tally } from '../ui/badge.js';
import { Panel } from '../ui/layout.js';
import { When } from '../ui/text.js';
import { DELIVERY, PRODUCTION, STAGE, statesOf } from '../vocabulary.js';
import { Faults } from './faults.js';
import { StageGraph } from './graph.js';
import { type RunView, WithPlan } from './plan.js';
import { Questions } from './questions.js';

/** The newest snapshots may still be open, and so not the one that was planned from. */
const RECENT_LOOKS = 5;

interface ShareProps<State extends string> extends Tally<State> {
  /** Describes those in the first state, which is the finished one. */
  label: string;
  linkTo(state: State): string;
}

function Share<State extends string>({ terms, counts, label, linkTo }: ShareProps<State>) {
  const [finished, ...others] = statesOf(terms);
  if (!finished || sum(counts) === 0) return null;
  return (
    <div class="share">
      <span>
        <b>{number(counts[finished])}</b> of {number(sum(counts))} {label}
      </span>
      <span class="wrap">
        {others
          .filter((state) => counts[state] > 0)
          .map((state) => (
            <a key={state} href={linkTo(state)}>
              <Badge quiet term={[terms[state][0], `${number(counts[state])} ${terms[state][1].toLowerCase()}`]} />
            </a>
          ))}
      </span>
      <Meter terms={terms} counts={counts} />
    </div>
  );
}

function Survived({ run: { id }, totals }: { run: Run; totals: PlanTotals }) {
  return (
    <div class="body">
      <Share
        terms={PRODUCTION}
        counts={totals.production}
        label={`artifacts kept, ${bytes(totals.kept_bytes)}`}
        linkTo={(action) => runLink(id, 'artifacts', { action })}
      />
      <Share
        terms={DELIVERY}
        counts={totals.deliveries}
        label="deliveries in place"
        linkTo={(delivery) => runLink(id, 'artifacts', { delivery })}
      />
      <Share
        terms={STAGE}
        counts={totals.stages}
        label="stages done"
        linkTo={(action) => runLink(id, 'stages', { action })}
      />
    </div>
  );
}

export function Summary(view: RunView) {
  const { run, head } = view;
  const looks = useLive('/v1/runs/{run}/snapshots', { run: run.id, limit: RECENT_LOOKS }).data?.items;
  const look = looks?.find(({ id }) => id === head.data?.snapshot);
  const age = look && (
    <span class="muted">
      Last look <When time={look.created_at} />
    </span>
  );
  return (
    <>
      <div class="pair">
        <Faults run={run} />
        <Panel title="What survived" tools={age}>
          <WithPlan from={head}>{({ totals }) => <Survived run={run} totals={totals} />}</WithPlan>
        </Panel>
      </div>
      {run.status !== 'committed' && <Questions {...view} />}
      {head.data && <StageGraph run={run.id} stages={head.data.stages} />}
    </>
  );
}
