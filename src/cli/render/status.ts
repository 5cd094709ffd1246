import type { Attempt } from '../../contract/attempts.js';
import type { Concern, Summary } from '../../contract/reports.js';
import type { Run } from '../../contract/runs.js';
import { workerName } from '../../workspace/process/worker.js';
import { table } from '../output.js';
import { counted, countsText, firstRows, lines, paragraphs, section, sizeText, spoken, tally } from './words.js';

export interface Status {
  pipeline?: string;
  attention: { items: Concern[]; total: number };
  /** The newest. */
  runs: Run[];
  /** The pipeline's unfinished ones. */
  attempts: Attempt[];
  summary: Summary;
}

const ATTEMPT_ROWS = 10;

/** To the minute, in UTC. */
const timeText = (time: string): string => `${time.slice(0, 16).replace('T', ' ')}Z`;

/** What needs a person comes first. */
export function renderStatus({ pipeline, attention, runs, attempts, summary }: Status): string {
  if (runs.length === 0 && attention.total === 0) {
    return paragraphs(lines(pipeline === undefined ? 'There are no runs yet.' : `${pipeline} has no runs yet.`));
  }
  const { saved, sweeps } = summary;
  const attemptRows = attempts.map(({ id, stage, status, started_at: since, worker }) => [
    `  ${stage}`,
    id,
    `${status}, begun ${timeText(since)}`,
    workerName(worker),
  ]);
  return paragraphs(
    concernsText(attention),
    table([['RUN', 'PIPELINE', 'STATUS', 'UPDATED', 'KEPT', 'REPAIRS'], ...runs.map(runRow)]),
    section('Unfinished attempts:', firstRows(attemptRows, ATTEMPT_ROWS)),
    lines(
      `Runs: ${tally(summary.runs) || 'none'}.`,
      `Repairs: ${countsText(summary.repairs)}. Data loss: ${counted(summary.data_loss, 'artifact')}.`,
      sweeps.repaired + sweeps.failed > 0 && `Stale runs swept: ${countsText(sweeps)}.`,
      saved.stages + saved.bytes > 0 && `Not redone: ${counted(saved.stages, 'stage')}, ${sizeText(saved.bytes)}.`,
    ),
  );
}

function concernsText({ items, total }: Status['attention']): string {
  if (total === 0) return 'Nothing needs a person.';
  return lines(
    `Needs a person (${total}):`,
    ...items.flatMap(({ kind, pipeline, subject, reason, next, since }) => [
      `  ${pipeline}: ${spoken(kind)} ${subject}, since ${timeText(since)}: ${/\s/.test(reason) ? reason : spoken(reason)}`,
      `    ${next}`,
    ]),
    total > items.length && `  ... and ${total - items.length} more (--limit shows more).`,
  );
}

function runRow(run: Run): string[] {
  const marks = [run.status, run.frozen && 'frozen', run.data_loss > 0 && 'DATA LOSS'];
  return [
    run.id,
    run.pipeline,
    marks.filter(Boolean).join(', '),
    timeText(run.updated_at),
    run.plan && run.artifacts > 0 ? `${run.plan.totals.production.keep} of ${run.artifacts}` : '-',
    tally(run.repairs) || '-',
  ];
}
