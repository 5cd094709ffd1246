import { pathKey } from '../../core/paths.js';
import { EXIT } from '../../core/problem.js';
import { exitCodeOf } from '../render/next.js';
import { renderPlan } from '../render/plan.js';
import { counted, lines, paragraphs, some } from '../render/words.js';
import type { Result } from './drive.js';
import type { Journal } from './journal.js';
import type { Work } from './runner.js';

const STATUSES: Record<number, string> = {
  [EXIT.done]: 'done',
  [EXIT.error]: 'failed',
  [EXIT.workRemains]: 'work_remains',
  [EXIT.needsPerson]: 'needs_person',
  [EXIT.busy]: 'busy',
};

/** The gravest of what happened, and of what the last plan leaves. */
export function exitCodeAfter(journal: Journal, planned: number): number {
  if (journal.failed.length > 0) return EXIT.error;
  if (journal.busy.length > 0) return EXIT.busy;
  return journal.held.length > 0 ? EXIT.needsPerson : planned;
}

export function exitCodeOfRun({ journal }: Work, { plan, committed }: Result): number {
  return committed ? EXIT.done : exitCodeAfter(journal, exitCodeOf(plan) || EXIT.workRemains);
}

/** What was lost, kept, redone, sent and held. It is what --json prints. */
export function reportOf({ project, run, journal }: Work, { plan, committed }: Result, exitCode: number) {
  const redone = new Set(journal.redone.map(pathKey));
  const noted = new Set(journal.held.map(({ stage }) => stage));
  const holding = plan.stages.filter(({ name, action }) => action === 'hold' && !noted.has(name));
  return {
    pipeline: project.manifest.pipeline,
    run,
    status: STATUSES[exitCode],
    committed,
    ran: journal.ran,
    kept: plan.artifacts
      .filter(({ path, production }) => production.action === 'keep' && !redone.has(pathKey(path)))
      .map(({ path }) => path),
    redone: journal.redone,
    lost: [...journal.lost],
    sent: journal.sent,
    set_aside: journal.setAside,
    held: [...journal.held, ...holding.map(({ name, next }) => ({ stage: name, detail: next }))],
    failed: journal.failed,
    plan,
  };
}

export function renderReport(work: Work, report: ReturnType<typeof reportOf>): string {
  const { pipeline, plan, committed } = report;
  const row = (label: string, names: string[], noun: string) =>
    `${label.padEnd(10)} ${names.length === 0 ? 'nothing' : `${counted(names.length, noun)}: ${some(names)}`}`;
  const extra = (label: string, names: string[], noun: string) => names.length > 0 && row(label, names, noun);
  const stagesOf = (remarks: { stage: string }[]) => [...new Set(remarks.map(({ stage }) => stage))];
  return paragraphs(
    lines(
      extra('Lost', report.lost, 'output'),
      row('Kept', report.kept, 'output'),
      row('Ran', report.ran, 'stage'),
      row(
        'Sent',
        report.sent.map(({ destination, key }) => `${destination}:${key}`),
        'output',
      ),
      extra(
        'Set aside',
        report.set_aside.map(({ to }) => to),
        'output',
      ),
      extra('Held', stagesOf(report.held), 'stage'),
      extra('Failed', stagesOf(report.failed), 'stage'),
    ),
    committed
      ? lines(`${pipeline}: committed as ${report.run}.`)
      : renderPlan(plan, { project: work.project, options: work.settings, unfinished: true }).trimEnd(),
  );
}
