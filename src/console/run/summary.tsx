// The first screen of a run: what broke, what survived, and what a person must decide.
import type { ControlPack } from '../../contract/control-pack.js';
import type { PlanTotals } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { bytes, count, number, sum } from '../format.js';
import { useLive } from '../live.js';
import { runLink } from '../place.js';
import { Badge, Meter, type Tally } from '../ui/badge.js';
import { Empty, Loaded, Panel } from '../ui/layout.js';
import { Verbatim } from '../ui/text.js';
import { DELIVERY, PRODUCTION, STAGE, statesOf } from '../vocabulary.js';
import { StageGraph } from './graph.js';
import { type RunView, WithPlan } from './plan.js';
import { Questions } from './questions.js';

/** What can be taken in at a glance. The control pack has the rest. */
const SHOWN_FAILURES = 4;

function Broke({ pack }: { pack: ControlPack }) {
  const failures = pack.failed_steps.filter(({ resolved }) => !resolved);
  if (failures.length === 0) {
    const settled = pack.failed_steps.length;
    return <Empty title="Nothing is broken.">{settled > 0 && `${count(settled, 'failure')} settled.`}</Empty>;
  }
  return (
    <ul class="rows compact">
      {failures.slice(0, SHOWN_FAILURES).map(({ stage, effect, detail }) => (
        <li key={[stage, effect, detail].join()}>
          <a class="subject" href={runLink(pack.run, 'stages', { stage })}>
            <Verbatim text={stage} />
          </a>
          <span class="grow">
            <Verbatim text={detail} />
          </span>
        </li>
      ))}
      {failures.length > SHOWN_FAILURES && (
        <li>
          <a href={runLink(pack.run, 'recovery')}>
            {number(failures.length - SHOWN_FAILURES)} more in the control pack
          </a>
        </li>
      )}
    </ul>
  );
}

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
  const pack = useLive('/v1/runs/{run}/control-pack', { run: run.id });
  return (
    <>
      <div class="pair">
        <Panel title="What broke">
          <Loaded from={pack}>{(data) => <Broke pack={data} />}</Loaded>
        </Panel>
        <Panel title="What survived">
          <WithPlan from={head}>{({ totals }) => <Survived run={run} totals={totals} />}</WithPlan>
        </Panel>
      </div>
      {run.status !== 'committed' && <Questions {...view} />}
      {head.data && <StageGraph run={run.id} stages={head.data.stages} />}
    </>
  );
}
