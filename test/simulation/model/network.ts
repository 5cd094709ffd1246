// The real service and store, and the unreliable way to them.
import { Problem } from '../../../src/core/problem.js';
import { LOCAL } from '../../../src/operations/api.js';
import { createService } from '../../../src/operations/service.js';
import { Broken, demand } from './promises.js';

/** What a caller learns when a request or its reply goes astray. */
const SILENCE = { refused: 'silence' };
const FATES = ['lost', 'reply lost', 'late', 'duplicated', 'write fails', 'fails after writing', 'overtaken'];

/** Sends a request, and usually again if nothing comes back. */
export function* call(world, request) {
  const idempotencyKey = request.body && world.dice.percent(world.keyedPercent) ? world.newName('key') : undefined;
  for (;;) {
    const reply = yield { ...request, idempotencyKey };
    if (reply !== SILENCE || world.dice.percent(30)) return reply;
  }
}

export class Network {
  /** Requests that are still on their way, long after their senders gave up or were answered. */
  late = [];
  requests = 0;
  #ids = 0;
  #service;
  #failure;
  #rivalError;
  #answers = new Map();

  constructor(world) {
    this.world = world;
    this.reopen();
  }

  /** A service reads the mark of a restore once for each store that it is given. */
  reopen() {
    const { store } = this.world.ledger;
    this.store = { ...store, append: (append) => this.#append(store, append) };
    this.restart();
  }

  /** Nothing survives but the store. */
  restart() {
    const { clock } = this.world;
    const newId = (prefix) => `${prefix}${++this.#ids}`;
    this.#service = { ...createService(this.store, { newId, monotonicMs: () => clock.now }), jumps: clock.jumps };
  }

  housekeep() {
    return this.#service.housekeep();
  }

  /** Gives the reply's body, or `{refused}` with a code. */
  async send(request) {
    const { dice } = this.world;
    const fate = request.body && this.world.strikes('network') ? dice.pick(FATES) : undefined;
    if (fate) this.world.fault(`request: ${fate}`, request.route);
    if (fate === 'late' || fate === 'duplicated') this.late.push(request);
    if (fate === 'late' || fate === 'lost') return SILENCE;
    this.#failure = fate;
    const reply = await this.deliver(request);
    this.#failure = undefined;
    return fate === 'reply lost' || reply.refused === 'store_unavailable' ? SILENCE : reply;
  }

  async deliver(request) {
    const { world } = this;
    const { route, params, idempotencyKey } = request;
    // A server cannot know of a jump from before it started, so it would take the time since a stop at face value.
    if (request.probed?.jumps < this.#service.jumps) return SILENCE;
    const { text, replayed, refused } = await this.read(request);
    if (this.#rivalError) throw this.#rivalError;
    if (refused) {
      world.tell?.(request, { refused });
      return { refused };
    }
    demand(this.#failure !== 'refused', 'durable', `${route} is acknowledged, though its write failed`);
    const reply = JSON.parse(text);
    if (route === 'createSnapshot') {
      const stored = await this.read({ route: 'getPlan', params: { ...params, snapshot: reply.id } });
      if (stored.refused === 'snapshot_dropped') return stored;
      demand(stored.text, 'durable', `the plan of ${reply.id} is ${stored.refused}`);
      reply.plan = JSON.parse(stored.text);
      reply.overtaken = this.#failure === 'was overtaken';
    }
    world.tell?.(request, reply);
    if (idempotencyKey && route !== 'beginEffect') {
      const first = this.#answers.get(idempotencyKey);
      demand(!first || (replayed && first === text), 'honest', `a repeat of ${route} gets another answer`);
      this.#answers.set(idempotencyKey, text);
    }
    world.referee.observe(request, reply, replayed);
    if (this.#failure !== 'fails after writing') return reply;
    this.restart();
    return SILENCE;
  }

  /** Straight to the service, unseen by the referee. */
  async read({ route, params = {}, query = {}, body, idempotencyKey }) {
    this.requests++;
    const sent = body && { type: 'json', bytes: Buffer.from(JSON.stringify(body)) };
    try {
      const reply = await this.#service.handle({ route, caller: LOCAL, params, query, body: sent, idempotencyKey });
      let text = '';
      if (typeof reply.body === 'string') text = reply.body;
      else for await (const piece of reply.body) text += piece;
      return { text, replayed: reply.replayed };
    } catch (error) {
      // Every request here is well formed, and names only what it was told of.
      const { droppable } = this.world.referee.snapshots.get(params.snapshot ?? body?.snapshot) ?? {};
      const codes = droppable ? ['store_unavailable', 'snapshot_dropped'] : ['store_unavailable'];
      const expected = error instanceof Problem && (error.status === 409 || codes.includes(error.code));
      if (expected) return { refused: error.code };
      throw new Broken('kept', `${route} ends in an error: ${error.stack}`);
    }
  }

  async #append(store, append) {
    if (this.#failure === 'overtaken') await this.#overtake();
    if (this.#failure !== 'write fails') return store.append(append);
    this.#failure = 'refused';
    throw new Problem('store_unavailable', 'The disk has failed.');
  }

  /** Between a decision and its write, a second server on the same store answers somebody else. */
  async #overtake() {
    const first = this.#service;
    const rival = this.world.dice.pick(this.world.actors.filter(({ request, cutOff }) => request?.body && !cutOff));
    this.#failure = undefined;
    if (!rival) return;
    this.restart();
    await this.world.step(rival).catch((error) => {
      this.#rivalError = error;
    });
    [this.#service, this.#failure] = [first, 'was overtaken'];
  }
}
