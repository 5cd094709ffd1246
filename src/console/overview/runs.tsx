import type { Figures } from '../../contract/reports.js';
import type { Run } from '../../contract/runs.js';
import { number } from '../format.js';
import { useLive } from '../live.js';
import { oneOf, runLink, usePlace } from '../place.js';
import { RunBadges } from '../run/status.js';
import { Meter } from '../ui/badge.js';
import { Chips, Search } from '../ui/filters.js';
import { Empty, Loaded, Panel } from '../ui/layout.js';
import { PagedTable, usePaging } from '../ui/table.js';
import { Code, Verbatim, When } from '../ui/text.js';
import { RUN, STAGE, statesOf } from '../vocabulary.js';

/** Leaves the chart within reach below. */
const PAGE_RUNS = 10;

function Progress({ plan, stages }: Run) {
  if (!plan) return <span class="muted">No look yet</span>;
  return (
    <div class="progress">
      <Meter terms={STAGE} counts={plan.totals.stages} />
      {number(plan.totals.stages.skip)} of {number(stages)}
    </div>
  );
}

const COLUMNS = {
  Run: (run: Run) => (
    <a class="named" href={runLink(run.id)}>
      <Verbatim text={run.pipeline} /> <Code text={run.id} />
    </a>
  ),
  Status: (run: Run) => <RunBadges run={run} />,
  'Stages done': Progress,
  'Artifacts kept': ({ plan, artifacts }: Run) =>
    plan && `${number(plan.totals.production.keep)} of ${number(artifacts)}`,
  Updated: (run: Run) => <When time={run.updated_at} />,
};

export function Runs({ pipeline, counts }: { pipeline?: string; counts?: Figures['runs'] }) {
  const { query } = usePlace();
  const filters = { pipeline, q: query.q, status: oneOf(statesOf(RUN), query.status) };
  const paging = usePaging(filters, PAGE_RUNS);
  const runs = useLive('/v1/runs', { ...filters, ...paging.query });
  const empty = Object.values(filters).some(Boolean) ? (
    <Empty title="No run matches.">Try another word, or clear a filter.</Empty>
  ) : (
    <Empty title="No runs yet.">
      Set <code>RELICT_URL</code> to this server, then use <code>relict run</code> beside a manifest.
    </Empty>
  );
  const tools = (
    <>
      {counts && <Chips name="status" terms={RUN} counts={counts} />}
      <Search label="Search runs" />
    </>
  );
  return (
    <Panel title="Runs" tools={tools}>
      <Loaded from={runs}>
        {(page) => <PagedTable page={page} paging={paging} columns={COLUMNS} id={(run) => run.id} empty={empty} />}
      </Loaded>
    </Panel>
  );
}
