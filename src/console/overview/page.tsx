import type { Figures } from '../../contract/reports.js';
import { bytes, count, number } from '../format.js';
import { useLive } from '../live.js';
import { usePlace } from '../place.js';
import { PipelineSelect } from '../ui/filters.js';
import { Loaded, PageTitle } from '../ui/layout.js';
import { Concerns } from './concerns.js';
import { Repairs } from './repairs.js';
import { Runs } from './runs.js';

function Totals({ figures: { data_loss, saved, runs } }: { figures: Figures }) {
  return (
    <dl class="totals">
      <div class={data_loss > 0 ? 'bad' : undefined}>
        <dt>Data loss that reconciliations found</dt>
        <dd>{data_loss > 0 ? count(data_loss, 'artifact') : 'None'}</dd>
      </div>
      <div>
        <dt>Runs committed</dt>
        <dd>{number(runs.committed)}</dd>
      </div>
      <div>
        <dt>Stages saved by recovery</dt>
        <dd>{number(saved.stages)}</dd>
      </div>
      <div>
        <dt>Bytes saved by recovery</dt>
        <dd>{bytes(saved.bytes)}</dd>
      </div>
    </dl>
  );
}

export function OverviewPage() {
  const { pipeline } = usePlace().query;
  const summary = useLive('/v1/summary', { pipeline });
  return (
    <>
      <div class="heading">
        <PageTitle title="Overview" />
        <PipelineSelect />
      </div>
      <Concerns pipeline={pipeline} />
      <Loaded from={summary}>{(figures) => <Totals figures={figures} />}</Loaded>
      <Runs pipeline={pipeline} counts={summary.data?.runs} />
      <Repairs pipeline={pipeline} />
    </>
  );
}
