import type { Effect, Evidence, Progress } from '../../contract/effects.js';
import { Decide } from '../decisions/dialog.js';
import { awaitedApproval, effectDecisions, requestFacts } from '../decisions/effects.js';
import { count, moment, number, plain, someOf, words } from '../format.js';
import { useLive } from '../live.js';
import { runLink, usePlace } from '../place.js';
import { Badge } from '../ui/badge.js';
import { LinkedFilter } from '../ui/filters.js';
import { Empty, Loaded, Panel } from '../ui/layout.js';
import { PagedTable, Table, usePaging } from '../ui/table.js';
import { Block, Code, code, Facts, NextStep, Verbatim, When } from '../ui/text.js';
import { APPROVAL, EFFECT, type Term } from '../vocabulary.js';
import type { RunView } from './plan.js';

/** What matters most about an effect now. */
export function effectTerm(effect: Effect): Term {
  if (effect.contradicted) return ['bad', 'Contradicted'];
  const approval = awaitedApproval(effect);
  return approval && !effect.unsettled ? APPROVAL[approval.status] : EFFECT[effect.state];
}

function repeatable({ idempotent, retry_safe, unsettled }: Effect): string {
  if (!idempotent) return 'not safe';
  const window = idempotent === true ? '' : ` within ${count(idempotent.for_seconds, 'second')} of the first try`;
  return `safe${window}${retry_safe && unsettled ? ', so the pipeline may retry now' : ''}`;
}

const progressText = ({ done, total, unit = '', parts }: Progress): string =>
  `${number(done)}${total === undefined ? '' : ` of ${number(total)}`} ${unit}${parts ? `\n${someOf(parts)}` : ''}`;

const Said = ({ said }: { said: Evidence }) => (
  <p>
    <Verbatim text={said.by} /> as {said.source}, <When time={said.at} />: <strong>{words(said.outcome)}</strong>.{' '}
    <q>
      <Verbatim text={said.proof} />
    </q>
    {(said.note || !said.counted) && (
      <small>
        {!said.counted && 'Did not count. '}
        <Verbatim text={said.note ?? ''} />
      </small>
    )}
  </p>
);

function Tries({ tries, evidence }: Effect) {
  const numbers = [...new Set([...tries, ...evidence].map((item) => item.try))].sort((a, b) => b - a);
  if (numbers.length === 0) return <p class="muted">It has never been tried.</p>;
  return (
    <ol class="history">
      {numbers.map((nth) => {
        const made = tries.find((item) => item.try === nth);
        return (
          <li key={nth}>
            <strong>{nth === 0 ? 'Before any try' : `Try ${nth}`}</strong>
            {made && ` · ${made.outcome ? words(made.outcome) : 'no outcome reported'}`}
            {made && <small>{made.attempt ? moment(made.started_at) : 'Presumed, or made outside Relict'}</small>}
            {evidence.map((said, index) => said.try === nth && <Said key={index} said={said} />)}
          </li>
        );
      })}
    </ol>
  );
}

function ApprovalFacts({ approval_state: approval }: Effect) {
  if (!approval) return null;
  const facts = {
    Status: <Badge quiet term={APPROVAL[approval.status]} />,
    ...requestFacts(approval.request),
    'Requested by': approval.requested_by,
    'Decided by': approval.decided_by,
    Expires: approval.expires_at && moment(approval.expires_at),
    Changed: code(approval.drift?.changed.join(', ')),
    'Before that': approval.drift && <Facts facts={requestFacts(approval.drift.was)} />,
  };
  return (
    <div>
      <h3>Approval</h3>
      <Facts facts={facts} />
    </div>
  );
}

function Detail({ run, effect }: { run: string; effect: Effect }) {
  const { presumed, progress, result, probe, compensate } = effect;
  const facts = {
    ...requestFacts(effect),
    'Provider key': code(effect.provider_key),
    Repeating: repeatable(effect),
    Undoing: effect.reversibility,
    Impact: effect.impact?.join(', '),
    Presumed:
      presumed && (presumed === 'restore' ? 'the ledger was restored' : 'the pipeline ran before it was recorded'),
    Done: progress && progressText(progress),
    Probe: probe && code(plain(probe)),
    Compensation: compensate && code(plain(compensate)),
    Result: result !== undefined && <Block value={result} />,
  };
  return (
    <>
      <NextStep text={effect.next} />
      <div class="evidence">
        <div>
          <h3>Request</h3>
          <Facts facts={facts} />
        </div>
        <div>
          <h3>Tries, newest first</h3>
          <Tries {...effect} />
        </div>
        <ApprovalFacts {...effect} />
      </div>
      <div class="wrap">
        <Decide among={effectDecisions(run, effect)} />
        <a href={runLink(run, 'effects', { key: effect.key })}>Link to this effect</a>
      </div>
    </>
  );
}

const COLUMNS = {
  Effect: ({ key, summary }: Effect) => (
    <>
      <Code text={key} />
      <small>{summary && <Verbatim text={summary} />}</small>
    </>
  ),
  State: (effect: Effect) => <Badge quiet term={effectTerm(effect)} />,
  Kind: ({ kind }: Effect) => <Verbatim text={kind} />,
  Stage: ({ stage }: Effect) => <Verbatim text={stage} />,
  Tries: (effect: Effect) => number(effect.try),
};

export function Effects({ run: { id: run } }: RunView) {
  const { key } = usePlace().query;
  const paging = usePaging();
  const all = useLive('/v1/runs/{run}/effects', key ? undefined : { run, ...paging.query });
  const one = useLive('/v1/runs/{run}/effects/{key}', key ? { run, key } : undefined);
  const table = {
    columns: COLUMNS,
    id: (effect: Effect) => effect.key,
    detail: (effect: Effect) => <Detail run={run} effect={effect} />,
  };
  const empty = <Empty title="No effects.">Payments, messages and deploys appear here once they are asked for.</Empty>;
  return (
    <Panel title="Effects" tools={<LinkedFilter name="key" />}>
      {one.problem?.code === 'not_found' ? (
        <Empty title="This effect has no record.">The pipeline has not asked to perform it.</Empty>
      ) : (
        <Loaded from={one}>{(effect) => <Table rows={[effect]} {...table} />}</Loaded>
      )}
      <Loaded from={all}>{(page) => <PagedTable page={page} paging={paging} empty={empty} {...table} />}</Loaded>
    </Panel>
  );
}
