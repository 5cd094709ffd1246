import type { LedgerEvent } from '../contract/reports.js';
import { moment, plain, sentence } from './format.js';
import { type Reading, useLive } from './live.js';
import { runLink, usePlace } from './place.js';
import { PipelineSelect } from './ui/filters.js';
import { Empty, Loaded, PageTitle, Panel } from './ui/layout.js';
import { PagedTable, type Paging, usePaging } from './ui/table.js';
import { Block, code, Facts, Verbatim } from './ui/text.js';

/** The fields of an event that say most about it, in the order in which they read best. */
const TELLING = ['ruling', 'decision', 'path', 'paths', 'key', 'stage', 'outcome', 'status', 'reason', 'proof'];
const GIST_MAX_CHARS = 160;

export function gist({ data }: LedgerEvent): string {
  const fields = TELLING.filter((field) => data[field] !== undefined);
  const text = fields.map((field) => [data[field]].flat().map(plain).join(', ')).join(' · ');
  return text.length > GIST_MAX_CHARS ? `${text.slice(0, GIST_MAX_CHARS)}…` : text;
}

const COLUMNS = {
  Event: (event: LedgerEvent) => sentence(event.type),
  About: (event: LedgerEvent) => <Verbatim text={gist(event)} />,
  By: (event: LedgerEvent) => <Verbatim text={event.principal} />,
  At: ({ at }: LedgerEvent) => <time dateTime={at}>{moment(at)}</time>,
};

const Where = ({ pipeline, run }: LedgerEvent) =>
  run ? (
    <a href={runLink(run)}>
      <Verbatim text={pipeline} />
    </a>
  ) : (
    <Verbatim text={pipeline} />
  );

const Detail = ({ position, hash, run, data }: LedgerEvent) => (
  <Facts facts={{ Position: position, Run: code(run), Hash: code(hash), Data: <Block value={data} /> }} />
);

interface EventsProps {
  from: Reading<{ items: LedgerEvent[]; next_cursor: string | null }>;
  paging: Paging;
  mixed?: boolean;
}

function Events({ from, paging, mixed }: EventsProps) {
  const columns = mixed ? { ...COLUMNS, Pipeline: Where } : COLUMNS;
  const empty = <Empty title="Nothing has happened yet.">Every change to the ledger is listed here.</Empty>;
  return (
    <Loaded from={from}>
      {(page) => (
        <PagedTable
          page={page}
          paging={paging}
          columns={columns}
          id={({ hash }) => hash}
          detail={Detail}
          empty={empty}
        />
      )}
    </Loaded>
  );
}

export function Timeline({ run }: { run: string }) {
  const paging = usePaging();
  const events = useLive('/v1/runs/{run}/events', { run, order: 'newest', ...paging.query });
  return (
    <Panel title="Events, newest first">
      <Events from={events} paging={paging} />
    </Panel>
  );
}

export function ActivityPage() {
  const { pipeline } = usePlace().query;
  const paging = usePaging(pipeline);
  const events = useLive('/v1/events', { pipeline, order: 'newest', ...paging.query });
  return (
    <>
      <div class="heading">
        <PageTitle title="Activity" />
        <PipelineSelect />
      </div>
      <Panel title="Events, newest first">
        <Events mixed from={events} paging={paging} />
      </Panel>
    </>
  );
}
