// The outside party that effects reach. It knows the fate of every try, and notices when one lands twice.
import { demand } from './promises.js';

export class Provider {
  /** `fate` is unsent, travelling, landed, partial, refused or undone. */
  tries = [];
  /** The tries that had an effect, in order. One that the provider recognised as a repeat is not among them. */
  landings = [];
  /** By key and payload digest. */
  approvals = new Set();
  rulings = 0;

  /** `sending` has a `stage`, `key`, `number`, `subject`, `lineage`, `providerKey`, `allowedAt` and `worker`. */
  allow(sending) {
    const allowed = { ...sending, fate: 'unsent', rulings: this.rulings };
    this.tries.push(allowed);
    return allowed;
  }

  find(key, number) {
    return this.tries.find((each) => each.key === key && each.number === number);
  }

  land(sending, fate = 'landed') {
    sending.fate = fate;
    if (this.#recognises(sending)) return;
    const { key, stage } = sending;
    const standing = this.standing(stage.name).filter(({ rearmed }) => !rearmed);
    demand(!standing.some((each) => each.key === key), 'once', `${key} landed twice`);
    const last = this.standing(stage.name).at(-1);
    if (last && !last.rearmed && !sending.approved && !sending.rearmed) {
      demand(last.subject !== sending.subject, 'once', `${key} repeats what ${last.key} sent`);
      const asked = last.lineage !== sending.lineage || last.rulings !== this.rulings || this.rulings > 0;
      demand(asked, 'once', `${key} follows ${last.key} only because its inputs were rebuilt`);
    }
    this.landings.push(sending);
  }

  /** What a stage has done and nobody has undone. */
  standing(stage) {
    return this.landings.filter((each) => each.stage.name === stage && each.fate !== 'undone');
  }

  hasLanded(key) {
    return this.tries.some((each) => each.key === key && each.fate === 'landed' && !each.rearmed);
  }

  /** An operator has asked for it again, so what went before is no longer a duplicate. */
  rearm(key) {
    for (const each of this.tries) if (each.key === key) each.rearmed = true;
  }

  #recognises({ stage, providerKey, allowedAt }) {
    const { idempotent } = stage.effect;
    const memoryMs = idempotent === true ? Number.POSITIVE_INFINITY : idempotent?.for_seconds * 1000;
    return this.landings.some(
      (each) => each.providerKey === providerKey && Math.abs(allowedAt - each.allowedAt) <= memoryMs,
    );
  }
}

export const mayStillLand = ({ fate, worker }) => fate === 'travelling' || (fate === 'unsent' && !worker.ended);
