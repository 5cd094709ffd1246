import type { Attempt } from '../../contract/attempts.js';
import type { Plan, PlannedStage } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { Decide } from '../decisions/dialog.js';
import { stageRulings } from '../decisions/rulings.js';
import { attemptDecisions } from '../decisions/work.js';
import { moment, number, someOf, workerName } from '../format.js';
import { useLive } from '../live.js';
import { runLink, usePlace } from '../place.js';
import { Badge } from '../ui/badge.js';
import { Chips, LinkedFilter, Search } from '../ui/filters.js';
import { Empty, Loaded, Panel } from '../ui/layout.js';
import { PagedTable, pageOf, usePaging } from '../ui/table.js';
import { Block, Code, code, Facts, NextStep, Verbatim, When } from '../ui/text.js';
import { ATTEMPT, STAGE, STAGE_REASON } from '../vocabulary.js';
import { type RunView, WithPlan } from './plan.js';

const STAGE_COLUMNS = {
  Stage: ({ name }: PlannedStage) => <Verbatim text={name} />,
  Verdict: ({ action }: PlannedStage) => <Badge quiet term={STAGE[action]} />,
  Because: ({ reason }: PlannedStage) => STAGE_REASON[reason],
  Tries: ({ tries }: PlannedStage) => number(tries),
  After: ({ depends_on }: PlannedStage) => <Verbatim text={someOf(depends_on)} />,
};

function StageDetail({ run, plan, stage }: { run: Run; plan: Plan; stage: PlannedStage }) {
  const { attempt, effect } = stage;
  const facts = {
    Artifacts: <a href={runLink(run.id, 'artifacts', { stage: stage.name })}>Its outputs</a>,
    Effect: effect && (
      <a href={runLink(run.id, 'effects', { key: effect.key })}>
        <Code text={effect.key} />
      </a>
    ),
    'Last attempt': attempt && `${ATTEMPT[attempt.status][1]}: ${workerName(attempt.worker)}`,
    Definition: code(stage.definition),
    Address: code(stage.address),
    'Work key': code(stage.work_key),
  };
  return (
    <>
      <NextStep text={stage.next} />
      <Facts facts={facts} />
      <Decide among={stageRulings(run, plan, stage)} />
    </>
  );
}

function StageList({ run, plan }: { run: Run; plan: Plan }) {
  const { stage: named, action, q = '' } = usePlace().query;
  const paging = usePaging([named, action, q]);
  const matching = plan.stages.filter(
    (stage) =>
      (!named || stage.name === named) &&
      (!action || stage.action === action) &&
      stage.name.toLowerCase().includes(q.toLowerCase()),
  );
  return (
    <PagedTable
      page={pageOf(matching, paging)}
      paging={paging}
      columns={STAGE_COLUMNS}
      id={({ name }) => name}
      detail={(stage) => <StageDetail run={run} plan={plan} stage={stage} />}
      empty={<Empty title="No stage matches.">Try another word, or clear a filter.</Empty>}
    />
  );
}

const ATTEMPT_COLUMNS = {
  Stage: ({ stage }: Attempt) => <Verbatim text={stage} />,
  Status: ({ status }: Attempt) => <Badge quiet term={ATTEMPT[status]} />,
  Worker: ({ worker }: Attempt) => <Verbatim text={workerName(worker)} />,
  Started: ({ started_at }: Attempt) => <When time={started_at} />,
};

function AttemptDetail(attempt: Attempt) {
  const { finished_at, stopped, cursor } = attempt;
  const facts = {
    Attempt: code(attempt.id),
    Worker: code(attempt.worker),
    By: attempt.principal,
    Fence: attempt.fence,
    Finished: finished_at && moment(finished_at),
    'Lease until': !finished_at && !stopped && moment(attempt.expires_at),
    'It said': attempt.detail,
    'Proven stopped': stopped && `${moment(stopped.at)}: ${stopped.proof}`,
    'Agent session': code(attempt.session),
    Cursor: cursor !== undefined && <Block value={cursor} />,
  };
  return (
    <>
      <Facts facts={facts} />
      <Decide among={attemptDecisions(attempt)} />
    </>
  );
}

function Attempts({ run }: { run: string }) {
  const paging = usePaging();
  const attempts = useLive('/v1/runs/{run}/attempts', { run, ...paging.query });
  return (
    <Panel title="Attempts, newest first">
      <Loaded from={attempts}>
        {(page) => (
          <PagedTable
            page={page}
            paging={paging}
            columns={ATTEMPT_COLUMNS}
            id={({ id }) => id}
            detail={AttemptDetail}
            empty={<Empty title="No attempts.">No worker has taken a stage of this run.</Empty>}
          />
        )}
      </Loaded>
    </Panel>
  );
}

export function Stages({ run, head }: RunView) {
  const tools = head.data && (
    <>
      <LinkedFilter name="stage" />
      <Chips name="action" terms={STAGE} counts={head.data.totals.stages} />
      <Search label="Search stages" />
    </>
  );
  return (
    <>
      <Panel title="Stages" tools={tools}>
        <WithPlan from={head}>{(plan) => <StageList run={run} plan={plan} />}</WithPlan>
      </Panel>
      <Attempts run={run.id} />
    </>
  );
}
