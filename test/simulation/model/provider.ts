// The outside party that effects reach. It knows the fate of every try, and notices when one lands twice.
import { demand } from './promises.js';

export class Provider {
  /** `fate` is unsent, travelling, landed, partial, refused or undone. A restore leaves some `forgotten`. */
  tries = [];
  /** The tries that had an effect, in order. One that the provider recognised as a repeat is not among them. */
  landings = [];
  /** By key and payload digest. */
  approvals = new Set();
  rulings = 0;
  /** The `key` and `number` under which the ledger knows each `sending`. After a restore they may not be its own. */
  #records = [];

  constructor(clock) {
    this.clock = clock;
  }

  /** `sending` has a `stage`, `key`, `number`, `subject`, `lineage`, `providerKey`, `allowedAt` and `worker`. */
  allow(sending) {
    const allowed = { ...sending, fate: 'unsent' };
    this.tries.push(allowed);
    this.#records.push({ key: sending.key, number: sending.number, sending: allowed });
    return allowed;
  }

  recorded(key) {
    return this.#records.filter((each) => each.key === key);
  }

  find(key, number) {
    return this.recorded(key).find((each) => each.number === number)?.sending;
  }

  land(sending, fate = 'landed') {
    sending.fate = fate;
    const original = this.#recognised(sending);
    if (!original) this.#checkNew(sending);
    // The ledger learns of a forgotten landing by its repeat.
    if (!original || (original.forgotten && sending.number)) this.landings.push(sending);
  }

  /** What a stage has done and nobody has undone. */
  standing(stage) {
    return this.landings.filter((each) => each.stage.name === stage && each.fate !== 'undone');
  }

  hasLanded(key) {
    const counts = ({ fate, rearmed, outlivedRestore }) => fate === 'landed' && (!rearmed || outlivedRestore);
    return this.#under(key).some(counts);
  }

  /** What a probe says of an effect. It asks by the key that the manifest gives, or else by the provider key. */
  probe({ key, try: number, provider_key }) {
    const tries = this.#under(key).filter(({ rearmed }) => !rearmed);
    const unclear = (each) => each.forgotten && (each.fate === 'partial' || mayStillLand(each));
    if (this.find(key, number)?.fate === 'partial' || tries.some(unclear)) return 'unknown';
    const own = this.recorded(key).map(({ sending }) => sending);
    const answers = (each) => own.includes(each) || each.stage.effect.key || each.providerKey === provider_key;
    return tries.some((each) => each.fate === 'landed' && answers(each)) ? 'delivered' : 'not_found';
  }

  /** An operator has asked for it again, so what went before is no longer a duplicate. */
  rearm(key) {
    for (const each of this.#under(key)) each.rearmed = true;
  }

  save() {
    return { records: [...this.#records], rearmed: new Set(this.tries.filter(({ rearmed }) => rearmed)) };
  }

  /** Nothing is undone, but the ledger's knowledge goes back. True if it forgets something that did or may happen. */
  revert({ records, rearmed }) {
    this.#records = [...records];
    this.rulings++;
    const askedAgain = this.tries.filter((each) => each.rearmed);
    for (const each of this.tries) {
      each.replaces = [...(each.replaces ?? []), ...askedAgain];
      each.rearmed = rearmed.has(each);
      each.forgotten = !records.some(({ sending }) => sending === each);
      each.outlivedRestore ||= each.forgotten;
    }
    return !this.isAccountedFor();
  }

  /** Whether an operator has weighed every forgotten try that did or may happen. */
  isAccountedFor() {
    const matters = (each) => mayStillLand(each) || (!each.rearmed && each.fate !== 'undone' && this.#hadEffect(each));
    return !this.tries.some((each) => each.forgotten && matters(each));
  }

  /**
   * An operator looks into a try that the ledger only presumes. It is the stage's last landing if that was forgotten and
   * is the same thing, and otherwise it never happened. They know of the other forgotten ones, and let it be sent.
   */
  account({ key, stage }, number, subject) {
    const forgotten = this.tries.filter((each) => each.forgotten && each.stage.name === stage);
    if (forgotten.some(mayStillLand)) return undefined;
    const last = this.standing(stage).at(-1);
    const same = last?.forgotten && !last.rearmed && (last.stage.effect.key || last.subject === subject);
    const sending = same ? Object.assign(last, { forgotten: false }) : { fate: 'refused' };
    for (const each of forgotten) each.rearmed = each !== sending;
    this.#records.push({ key, number, sending });
    return sending;
  }

  #hadEffect = (sending) => this.landings.includes(sending);

  #under(key) {
    const forgotten = this.tries.filter((each) => each.outlivedRestore && each.key === key);
    return [...this.recorded(key).map(({ sending }) => sending), ...forgotten];
  }

  #checkNew(sending) {
    const { key, stage, replaces = [] } = sending;
    const standing = this.standing(stage.name);
    const counts = (each) => !each.rearmed && !replaces.includes(each);
    // A number that a restore has freed may come to name something else.
    const twin = (each) => each.key === key && (stage.effect.key || !each.outlivedRestore);
    demand(!standing.some((each) => counts(each) && twin(each)), 'once', `${key} landed twice`);
    const last = standing.at(-1);
    if (!last || !counts(last) || sending.approved || sending.rearmed) return;
    demand(last.subject !== sending.subject, 'once', `${key} repeats what ${last.key} sent`);
    const asked = last.lineage !== sending.lineage || this.rulings > 0;
    demand(asked, 'once', `${key} follows ${last.key} only because its inputs were rebuilt`);
  }

  #recognised({ stage, providerKey, allowedAt }) {
    const { idempotent } = stage.effect;
    const memoryMs = idempotent === true ? Number.POSITIVE_INFINITY : idempotent?.for_seconds * 1000;
    // The service can measure the provider's memory only by its own clock, and setting that back hides some time.
    const remembered = (each) =>
      Math.abs(allowedAt - each.allowedAt) <= memoryMs ||
      (idempotent && this.clock.setBackAt >= Math.min(allowedAt, each.allowedAt));
    return this.landings.findLast((each) => each.providerKey === providerKey && remembered(each));
  }
}

export const mayStillLand = ({ fate, worker }) => fate === 'travelling' || (fate === 'unsent' && !worker.ended);
