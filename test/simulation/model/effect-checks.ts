// The referee's part for effects: who may proceed, and what the service may say of an effect.
import { hash } from 'node:crypto';
import { lineageOf, stageOf, subjectOf } from './pipeline.js';
import { demand } from './promises.js';
import { mayStillLand } from './provider.js';

export class EffectChecks {
  /** By stage, chain and payload digest: what the effect would be about. An operator can read that from a payload. */
  #subjects = new Map();

  constructor(referee, { provider, clock, designs }) {
    Object.assign(this, { referee, provider, clock, designs });
  }

  subjectOf({ run, stage, payload_digest }) {
    return this.#subjects.get(`${stage} ${stageOf(this.designs.get(run), stage).chain} ${payload_digest}`);
  }

  createSnapshot({ sight: { design, files } }, { plan }) {
    for (const { name, effect } of plan.stages.filter((each) => each.effect?.payload.inputs)) {
      const stage = stageOf(design, name);
      const digest = hash('sha256', JSON.stringify(effect.payload, ['inputs', 'recipe']));
      this.#subjects.set(`${name} ${stage.chain} ${digest}`, subjectOf(stage, files));
    }
  }

  beginEffect({ body }, { decision, effect }) {
    if (decision !== 'proceed') return;
    const { referee, provider, clock } = this;
    const { key, try: number, provider_key: providerKey } = effect;
    demand(!provider.find(key, number), 'once', `try ${number} of ${key} is told to proceed again`);
    const { id, stage, sight, worker, expiresAt, finished } = referee.attempts.get(body.attempt);
    const live = referee.newest.get(stage.name).id === id && !finished && expiresAt > clock.shown;
    demand(live, 'once', `${id} may begin ${key} without a lease`);
    const approved = provider.approvals.has(`${key} ${effect.payload_digest}`);
    demand(approved || !stage.effect.approval, 'once', `${key} may begin without an approval of this payload`);
    const [subject, lineage] = [subjectOf(stage, sight.files), lineageOf(sight.design, stage, sight.files)];
    const when = { allowedAt: clock.now, jumps: clock.jumps };
    provider.allow({ stage, key, number, subject, lineage, providerKey, worker, approved, ...when });
  }

  decideEffect({ params, body }) {
    if (body.decision === 'approve') this.provider.approvals.add(`${params.key} ${body.payload_digest}`);
    if (body.decision === 'rearm') this.provider.rearm(params.key);
  }

  checkCommit() {
    const unknown = this.provider.tries.find(
      (each) => mayStillLand(each) && !each.forgotten && !each.stage.effect.idempotent,
    );
    demand(!unknown, 'honest', `the run is committed while ${unknown?.key} may still land`);
  }

  checkState({ key, state, try: number }) {
    const { provider } = this;
    const tries = provider.recorded(key).filter(({ sending }) => !sending.rearmed);
    demand(!tries.some((each) => each.number > number), 'durable', `a try of ${key} is forgotten`);
    if (state === 'delivered') demand(provider.hasLanded(key), 'honest', `${key} is delivered, but never landed`);
    if (state !== 'not_delivered') return;
    const happened = tries.some(({ sending }) => ['landed', 'partial'].includes(sending.fate) || mayStillLand(sending));
    demand(!happened, 'once', `${key} is called not delivered, though it has landed or still may`);
  }
}
