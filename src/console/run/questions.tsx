import type { ComponentChildren } from 'preact';
import type { Run } from '../../contract/runs.js';
import type { Decision } from '../decisions/decision.js';
import { Decide } from '../decisions/dialog.js';
import { effectDecisions } from '../decisions/effects.js';
import { artifactRulings } from '../decisions/rulings.js';
import { isOpen } from '../decisions/runs.js';
import { extractionDecisions } from '../decisions/work.js';
import { number } from '../format.js';
import { useLive } from '../live.js';
import { runLink } from '../place.js';
import { Badge } from '../ui/badge.js';
import { Empty, Failure, Panel } from '../ui/layout.js';
import { Verbatim } from '../ui/text.js';
import { EXTRACTION, PRODUCTION, PRODUCTION_REASON, STAGE, STAGE_REASON, type Term } from '../vocabulary.js';
import { effectTerm } from './effects.js';
import { type RunView, useFirstArtifacts } from './plan.js';
import { ruledSince } from './since.js';

/** Of each kind. The tabs list them all. */
const SHOWN_QUESTIONS = 5;
const PROBE_HINT = 'It has a probe, so resuming the run may settle it.';

interface Question {
  term: Term;
  subject: string;
  href: string;
  about?: string;
  next: string;
  decisions: Decision[];
}

const needsPerson = ([tone]: Term) => tone === 'ask' || tone === 'bad';

function useQuestions({ run, head, since }: RunView) {
  const held = useFirstArtifacts(run, 'hold');
  const effects = useLive('/v1/runs/{run}/effects', { run: run.id, open: true });
  const extractions = useLive('/v1/runs/{run}/extractions', { run: run.id, open: true });
  const plan = held.data;

  const ofEffects = (effects.data?.items ?? []).map((effect) => ({
    term: effectTerm(effect),
    subject: effect.key,
    href: runLink(run.id, 'effects', { key: effect.key }),
    about: effect.summary ?? [effect.kind, effect.target].filter(Boolean).join(' to '),
    next: effect.probe && effect.state === 'outcome_ambiguous' ? `${effect.next} ${PROBE_HINT}` : effect.next,
    decisions: effectDecisions(run.id, effect),
  }));
  const ofExtractions = (extractions.data?.items ?? []).map((extraction) => ({
    term: EXTRACTION[extraction.status],
    subject: extraction.stage,
    href: runLink(run.id, 'extractions', { id: extraction.id }),
    about: 'its summary',
    next: extraction.next,
    decisions: extractionDecisions(extraction),
  }));
  const ofArtifacts = plan?.artifacts
    .filter(({ path, stage }) => !ruledSince(since, path, stage))
    .map((artifact) => ({
      term: PRODUCTION.hold,
      subject: artifact.path,
      href: runLink(run.id, 'artifacts', { path: artifact.path }),
      about: PRODUCTION_REASON[artifact.production.reason],
      next: artifact.production.next,
      decisions: artifactRulings(run, plan, artifact),
    }));
  // Other holds of a stage are already asked about through its outputs, effect or extraction.
  const ofStages = head.data?.stages
    .filter(({ reason }) => ['effect_would_repeat', 'effect_compensated', 'inputs_rebuilt'].includes(reason))
    .filter(({ effect }) => !since.some(({ data }) => effect && data.key === effect.key))
    .filter(({ effect }) => !ofEffects.some(({ subject, term }) => subject === effect?.key && needsPerson(term)))
    .map(({ name, reason, next, effect }) => ({
      term: STAGE.hold,
      subject: name,
      href: runLink(run.id, 'effects', { key: effect?.key }),
      about: STAGE_REASON[reason],
      next,
      decisions: [],
    }));

  const kinds: Question[][] = [ofEffects, ofExtractions, ofArtifacts ?? [], ofStages ?? []];
  const asked = kinds.map((questions) => questions.filter(({ term }) => needsPerson(term)));
  const readings = [held, effects, extractions, head];
  return {
    questions: asked.flatMap((questions) => questions.slice(0, SHOWN_QUESTIONS)),
    more: Boolean(plan?.next_cursor) || asked.some((questions) => questions.length > SHOWN_QUESTIONS),
    busy: readings.some(({ busy, data }) => busy && !data),
    problem: readings.find(({ problem, data }) => problem && !data)?.problem,
  };
}

const Row = ({ term, subject, href, about, next, decisions }: Question) => (
  <li>
    <span class="kind">
      <Badge term={term} />
    </span>
    <div class="grow">
      <a class="subject" href={href}>
        <Verbatim text={subject} />
      </a>{' '}
      {about && <Verbatim text={about} />}
      <p class="muted">
        <Verbatim text={next} />
      </p>
    </div>
    <Decide among={decisions} />
  </li>
);

function outlook(run: Run): ComponentChildren {
  if (!isOpen(run)) return 'The run is closed.';
  if (run.plan?.status === 'complete') return 'The plan is complete, so the run can be committed.';
  if (run.status === 'running') return 'The pipeline can do what is left by itself.';
  return (
    <>
      <code>relict resume</code> on the pipeline’s machine takes a new look and does what is left.
    </>
  );
}

export function Questions(view: RunView) {
  const { run } = view;
  const { questions, more, busy, problem } = useQuestions(view);
  const held = run.plan?.totals.production.hold ?? 0;
  const others = more && (
    <>
      <span class="muted">These are the first.</span>
      {held > 0 && <a href={runLink(run.id, 'artifacts', { action: 'hold' })}>All {number(held)} held</a>}
      <a href={runLink(run.id, 'recovery')}>Every step</a>
    </>
  );
  return (
    <Panel title="Needs a decision" tools={others}>
      {problem && <Failure problem={problem} />}
      {questions.length === 0 && busy && <p class="empty">Loading…</p>}
      {questions.length === 0 && !busy && !problem && !more && (
        <Empty title="Nothing waits for a decision.">{outlook(run)}</Empty>
      )}
      <ul class="rows questions">
        {questions.map((question) => (
          <Row key={question.href} {...question} />
        ))}
      </ul>
    </Panel>
  );
}
