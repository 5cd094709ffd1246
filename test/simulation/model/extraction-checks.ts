// The referee's part for summaries: one is verified only if asking for it changed nothing, and until then the run waits.
import { SUMMARY_TRIES } from './agent.js';
import { demand } from './promises.js';

const inventory = (persisted) => String(persisted.map(({ kind, id, digest }) => `${kind} ${id} ${digest}`).sort());

export class ExtractionChecks {
  /** The unsettled ones, by id. An entry is replaced and never changed, so that a backup can share it. */
  open = new Map();

  openExtraction({ params, body: { stage, before } }, { id, status }) {
    const [first = id] = this.#openFor(stage) ?? [];
    demand(first === id, 'once', `${id} replaces the baseline of ${first}`);
    if (!this.open.has(id)) this.open.set(id, { stage, run: params.run, baseline: inventory(before), tries: 0 });
    if (this.open.get(id).changed) demand(status === 'effects_changed', 'once', `${id} forgets a change`);
  }

  submitExtraction({ params: { extraction: id }, body, sound }, { status }) {
    const before = this.open.get(id);
    if (!before) return demand(status === 'verified', 'honest', `${id} is ${status} after it was settled`);
    const changed = before.changed || inventory(body.after) !== before.baseline;
    const tries = before.tries + 1;
    demand(changed === (status === 'effects_changed'), changed ? 'once' : 'kept', `${id} is wrongly ${status}`);
    const earned = !changed && sound && tries <= SUMMARY_TRIES;
    demand(earned === (status === 'verified'), earned ? 'kept' : 'honest', `${id} is wrongly ${status}`);
    if (earned) this.open.delete(id);
    else this.open.set(id, { ...before, changed, tries });
  }

  settleExtraction({ params }) {
    this.open.delete(params.extraction);
  }

  createSnapshot(_request, { plan, overtaken }) {
    if (overtaken) return;
    for (const [id, { stage }] of this.open) {
      const { action } = plan.stages.find(({ name }) => name === stage);
      demand(plan.status === 'blocked' && action !== 'run', 'once', `the plan goes on, though ${id} is unsettled`);
    }
  }

  startAttempt({ body: { stage } }) {
    demand(!this.#openFor(stage), 'once', `${stage} is worked again, though only its summary is missing`);
  }

  checkCommit() {
    demand(this.open.size === 0, 'honest', `the run is committed while ${[...this.open.keys()]} is unsettled`);
  }

  #openFor = (stage) => [...this.open].find(([, each]) => each.stage === stage);
}
