import { once } from 'node:events';
import type { Delivery } from '../../contract/evidence.js';
import type { Plan } from '../../contract/plan.js';
import { Problem } from '../../core/problem.js';
import { DeliveryError, type Destination, openDestination } from '../../workspace/destinations/index.js';
import { inParallel } from '../../workspace/destinations/parallel.js';
import { locator } from '../../workspace/scan/locate.js';
import { say } from '../output.js';
import type { Look } from '../project/look.js';
import { crashPoint } from './crash.js';
import { lookAndCount } from './losses.js';
import type { Work } from './runner.js';

/** Hides a store's latency without starving the stages of bandwidth. */
const PARALLEL_SENDS = 4;
/** After this many failures the destination is the trouble, not the files. */
const FAILURES_MAX = 8;

type Errand = Pick<Work, 'project' | 'run' | 'signal' | 'journal' | 'guard'>;
type Via = 'upload' | 'copy';

interface Parcel {
  stage: string;
  from?: string;
  delivery: Omit<Delivery, 'outcome'> & { key: string; via: Via };
}

/** Looks and delivers until a plan asks for nothing more that can be sent. Returns that last look. */
export async function deliverAll(errand: Errand): Promise<Look> {
  const courier = new Courier(errand);
  for (;;) {
    const seen = await lookAndCount(errand);
    const rounds = courier.dispatch(seen.plan);
    if (rounds.length === 0) return seen;
    await Promise.all(rounds);
  }
}

/** Carries out the uploads and copies of each plan, trying none of them twice. */
export class Courier {
  readonly #work: Errand;
  readonly #tried = new Set<string>();
  /** Where a copy was refused or cut off. The plan asks again for one whose outcome is unknown. */
  readonly #uncopyable = new Set<string>();
  readonly #unrecorded: Delivery[] = [];
  #recording: Promise<void> = Promise.resolve();

  constructor(work: Errand) {
    this.#work = work;
  }

  /** Starts what is new in `plan`: for each destination, its uploads, and its copies once their batch is ready. */
  dispatch(plan: Plan): Promise<void>[] {
    const ready = new Set(plan.batches.filter((batch) => batch.ready).map(({ destination }) => destination));
    const { guard } = this.#work;
    const rounds = new Map<string, { destination: string; via: Via; parcels: Parcel[] }>();
    for (const { path, stage, production, deliveries } of plan.artifacts) {
      const { sha256, size } = production.evidence;
      // A guard uploads only its own outputs. A batch of copies is left to whichever guard finds it ready.
      const foreign = guard !== undefined && guard.stage !== stage;
      if (sha256 === undefined || size === undefined) continue;
      for (const { destination, key, action, from } of deliveries) {
        if (!((action === 'upload' && !foreign) || (action === 'copy' && ready.has(destination)))) continue;
        const via = this.#uncopyable.has(destination) ? 'upload' : action;
        const name = [via, destination, key, sha256].join('\n');
        if (this.#tried.has(name)) continue;
        this.#tried.add(name);
        const round = rounds.get(`${via}\n${destination}`) ?? { destination, via, parcels: [] };
        round.parcels.push({ stage, from, delivery: { path, sha256, size, destination, key, via } });
        rounds.set(`${via}\n${destination}`, round);
      }
    }
    return [...rounds.values()].map(({ destination, via, parcels }) => this.#round(destination, via, parcels));
  }

  async #round(name: string, via: Via, parcels: Parcel[]): Promise<void> {
    const { project, run, signal, journal } = this.#work;
    const { cancelled } = await project.client.call('getRun', { params: { run } });
    if (cancelled) throw new Problem('run_cancelled', `The run was cancelled: ${cancelled.reason}`);
    let destination: Destination;
    try {
      destination = await openDestination(project.manifest.destinations?.[name] ?? '', project.root);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return journal.note('failed', parcels[0]?.stage ?? name, `${error.message} ${error.hint}`);
    }
    // One refused copy turns the rest of the batch into uploads.
    let failuresLeft = via === 'copy' ? 1 : FAILURES_MAX;
    const sending = inParallel(parcels, PARALLEL_SENDS, async (parcel) => {
      if (failuresLeft > 0 && !signal.aborted && !(await this.#send(destination, parcel))) failuresLeft--;
    }).finally(() => destination.close());
    // An upload that is cut off never becomes visible, so a stop need not wait for it.
    await Promise.race([sending, signal.aborted || once(signal, 'abort')]);
  }

  async #send(destination: Destination, { stage, from, delivery }: Parcel): Promise<boolean> {
    const { project, journal } = this.#work;
    const { path, key, via } = delivery;
    try {
      const { generation } = await (via === 'copy' && from !== undefined
        ? destination.copy(from, key, delivery)
        : destination.upload(locator(project.root)(path).file, key, delivery));
      crashPoint('sent');
      await this.#record({ ...delivery, outcome: 'delivered', generation });
    } catch (error) {
      if (!(error instanceof DeliveryError)) throw error;
      await this.#record({ ...delivery, outcome: error.outcome });
      if (via === 'upload') {
        journal.note('failed', stage, `${error.message} ${error.hint}`);
      } else {
        this.#uncopyable.add(delivery.destination);
        say(`${error.message} Uploading instead.`);
      }
      return false;
    }
    journal.sent.push({ path, destination: delivery.destination, key, via });
    say(`${path}: ${via === 'copy' ? 'copied' : 'uploaded'} to ${delivery.destination} as ${key}`);
    return true;
  }

  /** Those that end while a request is under way share the next one. */
  #record(delivery: Delivery): Promise<void> {
    this.#unrecorded.push(delivery);
    this.#recording = this.#recording.then(async () => {
      const { project, run } = this.#work;
      const deliveries = this.#unrecorded.splice(0);
      if (deliveries.length === 0) return;
      await project.client.call('postDeliveries', { params: { run }, body: { deliveries } });
      crashPoint('delivery-recorded');
      const receipts = deliveries.flatMap(({ outcome, via: _via, ...sent }) =>
        outcome === 'delivered' ? { kind: 'publication' as const, ...sent } : [],
      );
      if (receipts.length > 0) await project.client.call('postReceipts', { params: { run }, body: { receipts } });
    });
    return this.#recording;
  }
}
