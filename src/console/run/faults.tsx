import type { ControlPack } from '../../contract/control-pack.js';
import type { Plan, PlannedArtifact, Production } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { count } from '../format.js';
import { useLive } from '../live.js';
import { runLink } from '../place.js';
import { Empty, Loaded, Panel } from '../ui/layout.js';
import { Verbatim } from '../ui/text.js';
import { failsCheck, PRODUCTION_REASON } from '../vocabulary.js';
import { measurement } from './evidence.js';
import { useFirstArtifacts } from './plan.js';

/** What can be taken in at a glance. */
const SHOWN_FAULTS = 5;
const LEFT_BEHIND: Production['reason'][] = ['attempt_failed', 'interrupted'];

interface Fault {
  stage: string;
  href: string;
  text: string;
}

function ofArtifact(run: string, { path, stage, production, record }: PlannedArtifact): Fault {
  const failed = production.evidence.checks?.find(failsCheck);
  const why = `${record.lost ? 'lost, ' : ''}${PRODUCTION_REASON[production.reason]}`;
  const text = `${path}: ${why}${failed ? ` (${failed.property} ${measurement(failed)})` : ''}.`;
  return { stage, href: runLink(run, 'artifacts', { path }), text };
}

/** An artifact that is merely missing or out of date is work to do, not a fault. */
const isFaulty = ({ production: { action, reason, evidence }, record }: PlannedArtifact) =>
  action === 'hold' || record.lost || LEFT_BEHIND.includes(reason) || evidence.checks?.some(failsCheck);

function FaultList({ pack: { run, failed_steps }, pages }: { pack: ControlPack; pages: Plan[] }) {
  const unread = pages.some((page) => page.next_cursor);
  const files = pages
    .flatMap((page) => page.artifacts)
    .filter(isFaulty)
    .map((artifact) => ofArtifact(run, artifact));
  // Where a stage failed through its files, they say more than the step does.
  const steps = failed_steps
    .filter((step) => !step.resolved)
    .filter((step) => step.effect || step.extraction || !files.some(({ stage }) => stage === step.stage))
    .map(({ stage, detail }) => ({ stage, href: runLink(run, 'stages', { stage }), text: detail }));
  const faults = [...steps, ...files];
  if (faults.length === 0) {
    const settled = failed_steps.length > 0 && `${count(failed_steps.length, 'earlier failure')} settled.`;
    const rest = (
      <>
        A damaged file may be among the{' '}
        <a href={runLink(run, 'artifacts', { action: 'produce' })}>many still to produce</a>.
      </>
    );
    return <Empty title="No step is failing.">{unread ? rest : settled}</Empty>;
  }
  return (
    <ul class="rows compact">
      {faults.slice(0, SHOWN_FAULTS).map(({ stage, href, text }) => (
        <li key={text}>
          <a class="subject" href={href}>
            <Verbatim text={stage} />
          </a>
          <span class="grow">
            <Verbatim text={text} />
          </span>
        </li>
      ))}
      {faults.length > SHOWN_FAULTS && (
        <li>
          <p>
            There is more in the <a href={runLink(run, 'recovery')}>control pack</a> and among the{' '}
            <a href={runLink(run, 'artifacts')}>artifacts</a>.
          </p>
        </li>
      )}
    </ul>
  );
}

export function Faults({ run }: { run: Run }) {
  const pack = useLive('/v1/runs/{run}/control-pack', { run: run.id });
  const readings = [useFirstArtifacts(run, 'hold'), useFirstArtifacts(run, 'produce')];
  const pages = readings.flatMap(({ data }) => data ?? []);
  // Until the artifacts are here, the pack alone could say that nothing is failing.
  const absent = readings.find(({ data, busy, problem }) => !data && (busy || problem));
  return (
    <Panel title="What broke">
      <Loaded from={absent ? { busy: absent.busy, problem: absent.problem } : pack}>
        {(data) => <FaultList pack={data} pages={pages} />}
      </Loaded>
    </Panel>
  );
}
