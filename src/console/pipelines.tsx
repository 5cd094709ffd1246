import type { Figures } from '../contract/reports.js';
import type { Pipeline } from '../contract/runs.js';
import { Decide } from './decisions/dialog.js';
import { pipelineFreeze, restoreReview } from './decisions/runs.js';
import { bytes, count, number } from './format.js';
import { useLive } from './live.js';
import { link } from './place.js';
import { Badge } from './ui/badge.js';
import { Empty, Loaded, PageTitle, Panel } from './ui/layout.js';
import { PagedTable, usePaging } from './ui/table.js';
import { Verbatim } from './ui/text.js';
import { FROZEN, lost, RUN, statesOf } from './vocabulary.js';

function State(pipeline: Pipeline) {
  const { name, frozen, restored_at } = pipeline;
  const review = restored_at ? [restoreReview(name, restored_at)] : [];
  return (
    <>
      <div class="wrap state">
        {frozen && <Badge term={FROZEN} />}
        {restored_at && <Badge term={['ask', 'Restored, not reviewed']} />}
        {!frozen && !restored_at && <span class="muted">Open for work</span>}
        <Decide among={[...review, pipelineFreeze(pipeline)]} />
      </div>
      {frozen && (
        <small>
          <Verbatim text={`${frozen.by}: ${frozen.reason}`} />
        </small>
      )}
    </>
  );
}

const RunCounts = ({ runs, data_loss }: Figures) => (
  <div class="wrap">
    {data_loss > 0 && <Badge term={lost(data_loss)} />}
    {statesOf(RUN)
      .filter((status) => runs[status] > 0)
      .map((status) => (
        <Badge quiet key={status} term={[RUN[status][0], `${number(runs[status])} ${status}`]} />
      ))}
  </div>
);

export function PipelinesPage() {
  const paging = usePaging();
  const pipelines = useLive('/v1/pipelines', paging.query);
  const groups = useLive('/v1/summary', { group_by: 'pipeline' }).data?.groups ?? [];
  const byName = new Map(groups.map((group) => [group.pipeline, group]));
  const figure = (show: (figures: Figures) => unknown) => (pipeline: Pipeline) => {
    const figures = byName.get(pipeline.name);
    return figures && <>{show(figures)}</>;
  };
  const columns = {
    Pipeline: ({ name }: Pipeline) => (
      <a class="named" href={link([], { pipeline: name })}>
        <Verbatim text={name} />
      </a>
    ),
    Runs: figure(RunCounts),
    Repairs: figure(({ repairs }) => number(repairs.repaired)),
    Saved: figure(({ saved }) => `${count(saved.stages, 'stage')}, ${bytes(saved.bytes)}`),
    State,
  };
  const empty = <Empty title="No pipelines yet.">A pipeline appears with its first run.</Empty>;
  return (
    <>
      <PageTitle title="Pipelines" />
      <Panel title="By name">
        <Loaded from={pipelines}>
          {(page) => <PagedTable page={page} paging={paging} columns={columns} id={({ name }) => name} empty={empty} />}
        </Loaded>
      </Panel>
    </>
  );
}
