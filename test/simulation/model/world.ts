// One history's state: the truth, the actors, the clock, and which faults it suffers.
import { Dice } from '../../support/dice.js';
import { Network } from './network.js';
import { randomDesign } from './pipeline.js';
import { Provider } from './provider.js';
import { Referee } from './referee.js';
import { Workspace } from './workspace.js';

/** The chance, in percent, that an enabled family strikes when it can. The others strike between steps. */
const STRIKES = {
  network: 25,
  listing: 20,
  script: 50,
  worker: 15,
  provider: 65,
  destination: 35,
  manifest: 10,
  operator: 12,
};
const FAMILIES = [...Object.keys(STRIKES), 'file', 'source', 'service'];
const START = Date.parse('2030-01-31T09:00:00Z');

export class World {
  faulty = true;
  moves = 0;
  actors = [];
  /** Each run's design. */
  designs = new Map();
  provider = new Provider();
  #names = 0;
  #timers = [];

  /** `tell` hears of everything that happens. `faults` counts them by name. */
  constructor(seed, { store, clock, tell, faults }) {
    Object.assign(this, { seed, clock, tell, faults });
    clock.now = START;
    this.dice = new Dice(seed);
    // A few families at a time reach deeper than all at once, which would let no work get far.
    this.families = FAMILIES.filter(() => this.dice.percent(55));
    this.faultPercent = this.dice.pick([15, 30]);
    this.rivalPercent = this.dice.pick([3, 12, 30]);
    this.keyedPercent = this.dice.pick([0, 50, 100]);
    this.siteHasDigests = this.dice.percent(50);
    this.design = randomDesign(this.dice, `sim-${seed}`);
    this.workspace = new Workspace(clock);
    this.referee = new Referee(this);
    this.network = new Network(this, store);
    for (const path of new Set(this.design.stages.flatMap(({ sources }) => sources))) this.workspace.write(path, 0);
  }

  newName(kind) {
    return `${kind}${++this.#names}.${this.seed}`;
  }

  strikes(family) {
    return this.faulty && this.families.includes(family) && this.dice.percent(STRIKES[family]);
  }

  fault(name, target = '') {
    this.faults[name] = (this.faults[name] ?? 0) + 1;
    this.tell?.(`FAULT ${name} ${target}`);
  }

  later(seconds, what, happen) {
    this.#timers.push({ at: this.clock.now + seconds * 1000, what, happen });
    this.#timers.sort((a, b) => a.at - b.at);
  }

  advance(seconds) {
    this.clock.now += seconds * 1000;
    while (this.#timers[0]?.at <= this.clock.now) {
      const { what, happen } = this.#timers.shift();
      this.tell?.(what);
      happen();
    }
  }

  spawn(behaviour) {
    const actor = { name: this.newName('worker'), wakesAt: 0 };
    actor.steps = behaviour(this, actor);
    this.actors.push(actor);
    return actor;
  }

  /** Runs an actor up to its next pause. A request is sent at the step after that which made it, so it can be stale. */
  async step(actor) {
    const { request } = actor;
    actor.request = undefined;
    const reply = request && (await this.network.send(request));
    const { done, value } = actor.steps.next(reply);
    actor.request = value;
    if (done) this.end(actor);
  }

  end(actor) {
    actor.ended = true;
    this.actors = this.actors.filter((other) => other !== actor);
  }

  async complete(actor) {
    while (!actor.ended) await this.step(actor);
    return actor;
  }
}
