// One history's state: the truth, the actors, the clock, and which faults it suffers.
import { Dice } from '../../support/dice.js';
import { Clock } from './clock.js';
import { Network } from './network.js';
import { randomDesign, shapesOf } from './pipeline.js';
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
  agent: 40,
};
/** The chance, in percent, that a history enables each. A few at a time reach deeper than all, which let no work get far. */
const FAMILIES = {
  ...Object.fromEntries([...Object.keys(STRIKES), 'file', 'source', 'service'].map((name) => [name, 55])),
  provider: 85,
  agent: 85,
  restore: 30,
  clock: 30,
  retention: 30,
};

export class World {
  faulty = true;
  moves = 0;
  actors = [];
  /** Each run's design, with its chain. */
  designs = new Map();
  /** By stage: what its agent has left in the world, if it has slipped. */
  persisted = new Map();
  /** The names of those that it has met. */
  faults = new Set();
  clock = new Clock();
  provider = new Provider(this.clock);
  #names = 0;
  #timers = [];

  /** `tell` hears of everything that happens. */
  constructor(seed, { ledger, tell }) {
    Object.assign(this, { seed, ledger, tell });
    this.dice = new Dice(seed);
    this.families = Object.keys(FAMILIES).filter((name) => this.dice.percent(FAMILIES[name]));
    this.faultPercent = this.dice.pick([15, 30]);
    this.rivalPercent = this.dice.pick([3, 12, 30]);
    this.keyedPercent = this.dice.pick([0, 50, 100]);
    this.siteHasDigests = this.dice.percent(50);
    this.design = randomDesign(this.dice, `sim-${seed}`);
    if (shapesOf(this.design).includes('folder')) this.families.push('folder');
    this.workspace = new Workspace(this.clock, this.dice.percent(65));
    this.referee = new Referee(this);
    this.network = new Network(this);
    for (const path of new Set(this.design.stages.flatMap(({ sources }) => sources))) this.workspace.write(path, 0);
  }

  newName(kind) {
    return `${kind}${++this.#names}.${this.seed}`;
  }

  strikes(family) {
    return this.faulty && this.families.includes(family) && this.dice.percent(STRIKES[family]);
  }

  fault(name, target = '') {
    this.faults.add(name);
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
    if (request && actor.cutOff) return this.end(actor);
    actor.request = undefined;
    const reply = request && (await this.network.send(request));
    const { done, value } = actor.steps.next(reply);
    actor.request = value;
    if (done) this.end(Object.assign(actor, { result: value }));
  }

  end(actor) {
    actor.ended = true;
    this.actors = this.actors.filter((other) => other !== actor);
  }

  async complete(actor) {
    while (!actor.ended) await this.step(actor);
    return actor;
  }

  /** Plays one actor to its end with no fault, and gives what it returns. */
  async undisturbed(behaviour) {
    this.faulty = false;
    const { result } = await this.complete(this.spawn(behaviour));
    this.faulty = true;
    return result;
  }
}
