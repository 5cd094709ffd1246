import type { Concern } from '../../contract/reports.js';
import { count, words } from '../format.js';
import { useLive } from '../live.js';
import { link, runLink } from '../place.js';
import { Badge } from '../ui/badge.js';
import { Empty, Loaded, Panel } from '../ui/layout.js';
import { Pager, usePaging } from '../ui/table.js';
import { Verbatim, When } from '../ui/text.js';
import { CONCERN, EFFECT, EXTRACTION, PRODUCTION_REASON, STAGE_REASON, type Term } from '../vocabulary.js';

/** The gravest come first, and the runs must still fit on the first screen. */
const PAGE_CONCERNS = 8;

const REASONS: Partial<Record<Concern['kind'], Record<string, string | Term>>> = {
  data_loss: PRODUCTION_REASON,
  artifact: PRODUCTION_REASON,
  stage: STAGE_REASON,
  effect: EFFECT,
  extraction: EXTRACTION,
};

/** In the words of the page that it links to. */
function reasonOf({ kind, reason }: Concern): string {
  const known = REASONS[kind]?.[reason] ?? words(reason);
  return typeof known === 'string' ? known : known[1].toLowerCase();
}

/** Where the concern can be decided. */
function placeOf({ kind, run, subject }: Concern): string {
  if (!run || kind === 'restore') return link(['pipelines']);
  if (kind === 'artifact' || kind === 'data_loss') return runLink(run, 'artifacts', { path: subject });
  if (kind === 'effect' || kind === 'approval') return runLink(run, 'effects', { key: subject });
  if (kind === 'extraction') return runLink(run, 'extractions', { id: subject });
  return kind === 'stage' ? runLink(run, 'stages', { stage: subject }) : runLink(run);
}

function Row({ concern }: { concern: Concern }) {
  return (
    <li>
      <span class="kind">
        <Badge term={CONCERN[concern.kind]} />
      </span>
      <div class="grow">
        <a class="subject" href={placeOf(concern)}>
          <Verbatim text={concern.subject} />
        </a>{' '}
        {reasonOf(concern)}
        <p class="muted">
          <Verbatim text={concern.next} />
        </p>
      </div>
      <div class="aside">
        <a href={concern.run ? runLink(concern.run) : link(['pipelines'])}>
          <Verbatim text={concern.pipeline} />
        </a>
        <When time={concern.since} />
      </div>
    </li>
  );
}

export function Concerns({ pipeline }: { pipeline?: string }) {
  const paging = usePaging(pipeline, PAGE_CONCERNS);
  const concerns = useLive('/v1/attention', { pipeline, ...paging.query });
  const total = concerns.data?.total;
  return (
    <Panel title={total ? `${count(total, 'thing needs', 'things need')} a person` : 'Needs a person'}>
      <Loaded from={concerns}>
        {(page) => (
          <>
            {page.total === 0 && (
              <Empty title="Nothing needs a person.">Held files, unknown outcomes and approvals appear here.</Empty>
            )}
            <ul class="rows concerns">
              {page.items.map((concern) => (
                <Row key={[concern.kind, concern.pipeline, concern.run, concern.subject].join()} concern={concern} />
              ))}
            </ul>
            <Pager paging={paging} page={page} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
