// Sees every request that reaches the service, with its answer, and holds both against the truth. It keeps what the
// service has been told, never what the rules should make of it.
import { EffectChecks } from './effect-checks.js';
import { ExtractionChecks } from './extraction-checks.js';
import { stageOf, taskOf } from './pipeline.js';
import { checkPlan } from './plan-checks.js';
import { demand } from './promises.js';

const copy = (value) => (typeof value === 'object' ? { ...value } : value);
const copyAll = (all) =>
  all instanceof Set ? new Set(all) : new Map(Array.from(all, ([key, each]) => [key, copy(each)]));
const copies = (named) => Object.fromEntries(Object.entries(named).map(([name, all]) => [name, copyAll(all)]));

export class Referee {
  /** By path and task: the bytes that the latest acknowledged receipt names. */
  receipts = new Map();
  /** Tasks with bytes that a worker called its own work. No record can know better. */
  vouched = new Set();
  /** Cut bytes that a script has receipted. That receipt speaks against no others. */
  receiptedCut = new Set();
  revoked = new Set();
  redo = new Set();
  attempts = new Map();
  /** By stage: its newest attempt, and the task at its latest look. */
  newest = new Map();
  looked = new Map();
  snapshots = new Map();
  /** How each run that has ended did so. */
  closed = new Map();
  extractions = new ExtractionChecks();
  #receipted = new Set();
  #countedLost = new Set();
  /** By stage: its highest fence, which must outlast a restore. */
  #fences = new Map();

  constructor(world) {
    const { workspace, provider, clock } = world;
    Object.assign(this, { workspace, provider, clock, effects: new EffectChecks(this, world) });
  }

  /** Calls the methods that are named after the route. A replay has done nothing new. */
  observe(request, reply, replayed) {
    if (!replayed || request.route === 'beginEffect') {
      for (const part of [this, this.effects, this.extractions]) part[request.route]?.(request, reply);
    }
    const effect = request.route === 'getEffect' ? reply : reply.effect;
    if (effect && !replayed) this.effects.checkState(effect);
  }

  /** What a backup holds. */
  save() {
    const { receipts, revoked, redo, attempts, looked, snapshots, closed, extractions } = this;
    const shown = { receipts, revoked, redo, attempts, looked, snapshots, closed };
    return copies({ ...shown, open: extractions.open, receipted: this.#receipted, countedLost: this.#countedLost });
  }

  revert(saved) {
    const { open, receipted, countedLost, ...shown } = copies(saved);
    Object.assign(this, shown);
    [this.extractions.open, this.#receipted, this.#countedLost] = [open, receipted, countedLost];
    this.newest = new Map(Array.from(this.attempts.values(), (attempt) => [attempt.stage.name, attempt]));
    // Fences start again from the time of the restore, so they rise only if the clock has.
    if (this.clock.setBackAt) this.#fences = new Map(Array.from(this.newest, ([name, { fence }]) => [name, fence]));
  }

  /** What the service could know of a file that `author` writes now. An author is an attempt, or undefined. */
  circumstances(stage, author, task) {
    const newest = this.newest.get(stage.name);
    const own = author ? author === newest?.id && task === newest.task : !newest || newest.finished;
    const watched = own && this.looked.get(stage.name) === task;
    return {
      author,
      stray: !(own && author),
      amidAttempt: newest !== undefined && (!newest.finished || newest.endedUnread),
      watchedUnder: watched ? task : undefined,
    };
  }

  hasReceipt = (sha256) => this.#receipted.has(sha256);

  createRun({ body: { continues } }) {
    if (continues) this.closed.set(continues, 'superseded');
  }

  retain() {
    for (const snapshot of this.snapshots.values()) snapshot.droppable = this.closed.has(snapshot.run);
  }

  createSnapshot({ sight }, { id, run, plan, overtaken }) {
    // A plan that was overtaken is judged by what follows from it, since it was made before the latest news.
    if (!overtaken) checkPlan(this, plan, sight);
    this.snapshots.set(id, { id, run, plan, sight });
    for (const stage of sight.design.stages) {
      const outdated = plan.artifacts.some(
        (each) => each.stage === stage.name && each.production.reason === 'look_needed',
      );
      this.#look(stage, sight.files, sight.partial || outdated);
    }
  }

  startAttempt({ sight, worker }, { id, stage: name, fence, expires_at }) {
    const previous = this.newest.get(name);
    demand(fence > (this.#fences.get(name) ?? 0), 'durable', `the fence of ${name} fell to ${fence}`);
    this.#fences.set(name, fence);
    const held = previous && !previous.finished && !previous.stopped && previous.expiresAt > this.clock.shown;
    demand(!held, 'preserved', `two attempts hold ${name}`);
    const stage = stageOf(sight.design, name);
    const task = taskOf(stage, sight.files);
    const attempt = { id, stage, task, sight, worker, fence, expiresAt: Date.parse(expires_at) };
    this.attempts.set(id, attempt);
    this.newest.set(name, attempt);
    this.#look(stage, sight.files);
    for (const file of this.#outputsOf(stage)) {
      if (file !== sight.files.get(file.path)) Object.assign(file, { stray: true, amidAttempt: true });
      file.watchedUnder = undefined;
    }
  }

  heartbeat({ params }, { expires_at }) {
    this.attempts.get(params.attempt).expiresAt = Date.parse(expires_at);
  }

  stopAttempt({ params }) {
    this.attempts.get(params.attempt).stopped = true;
  }

  finishAttempt({ params, body, sight }, { receipted }) {
    const attempt = this.attempts.get(params.attempt);
    const { stage, task } = attempt;
    demand(this.newest.get(stage.name) === attempt, 'bytes', `${attempt.id} finished after it was taken over`);
    if (attempt.finished) return;
    attempt.finished = true;
    // Nobody saw what it left, so the next bytes to be seen may be its own.
    attempt.endedUnread = stage.outputs.some(({ path }) => sight.files.get(path)?.unreadable);
    this.#look(stage, sight.files);
    const sound = body.outcome === 'succeeded' && taskOf(stage, sight.files) === task;
    demand(sound || receipted.length === 0, 'bytes', `${receipted} is receipted for work that went wrong`);
    for (const { path } of stage.outputs) {
      const file = sight.files.get(path);
      if (file && sound) this.vouched.add(`${task} ${file.sha256}`);
      if (file && !sound) file.watchedUnder = undefined;
    }
    for (const path of receipted) {
      this.#receipt(path, task, sight.files.get(path).sha256);
      this.redo.delete(path);
    }
  }

  postReceipts({ claim }, { results: [{ status }] }) {
    if (!claim) return;
    const { stage, files, file, broken } = claim;
    const task = taskOf(stage, files);
    this.#look(stage, files);
    if (status === 'recorded') {
      this.redo.delete(file.path);
      this.#countedLost.delete(`${file.path} ${task}`);
    }
    // A script cannot tell that a rival has since cut its file.
    if (!file.whole && (!broken || broken === 'size')) {
      this.vouched.add(`${task} ${file.sha256}`);
      this.receiptedCut.add(file.sha256);
    }
    if (!broken) {
      demand(status !== 'invalid', 'kept', `a sound receipt for ${file.path} is refused`);
      this.#receipt(file.path, task, file.sha256);
    } else if (broken === 'size' && this.receipts.get(`${file.path} ${task}`) !== file.sha256) {
      this.receipts.delete(`${file.path} ${task}`);
    }
  }

  createRuling({ body: { ruling, path, sha256 }, task }) {
    this.provider.rulings++;
    if (ruling === 'redo') this.redo.add(path);
    if (ruling === 'revoke') this.revoked.add(sha256);
    if (ruling !== 'accept') return;
    this.revoked.delete(sha256);
    this.redo.delete(path);
    this.#receipt(path, task, sha256);
  }

  settleExtraction({ params, body, paths }) {
    if (body.decision !== 'restart' || !this.extractions.open.has(params.extraction)) return;
    this.provider.rulings++;
    for (const path of paths) this.redo.add(path);
  }

  reconcile({ body }, reply) {
    const snapshot = this.snapshots.get(body.snapshot);
    const { plan, sight } = snapshot;
    if (snapshot.reconciled) {
      demand(snapshot.reconciled === reply.id, 'honest', `${snapshot.id} was reconciled twice`);
      return;
    }
    snapshot.reconciled = reply.id;
    const counted = Object.values(reply.counts).reduce((sum, count) => sum + count);
    demand(counted === plan.artifacts.length, 'honest', `${counted} of ${plan.artifacts.length} artifacts are counted`);
    let uncounted = 0;
    for (const { path, stage, production } of plan.artifacts) {
      const { outcome } = reply.items?.find((item) => item.path === path) ?? { outcome: 'unchanged' };
      const task = taskOf(stageOf(sight.design, stage), sight.files);
      if (outcome === 'failed' && !this.#countedLost.has(`${path} ${task}`)) uncounted++;
      if (outcome === 'failed') this.#countedLost.add(`${path} ${task}`);
      if (outcome === 'failed' || outcome === 'skipped') continue;
      demand(production.action === 'keep', 'honest', `${path} counts as ${outcome}, though it is not kept`);
      this.#receipt(path, task, sight.files.get(path).sha256);
    }
    demand(reply.data_loss <= uncounted, 'honest', 'one loss is counted twice');
  }

  commitRun({ body }, { reconciliation, release }) {
    const snapshot = this.snapshots.get(body.snapshot);
    if (snapshot.committed) return;
    snapshot.committed = true;
    this.closed.set(snapshot.run, 'committed');
    demand(snapshot.plan.status === 'complete', 'honest', `a plan that is ${snapshot.plan.status} was committed`);
    for (const { path, sha256 } of release.artifacts) {
      demand(!this.redo.has(path), 'honest', `the release holds ${path}, which awaits a redo`);
      demand(snapshot.sight.files.get(path).sha256 === sha256, 'bytes', `the release names other bytes for ${path}`);
      demand(!this.revoked.has(sha256), 'honest', `the release holds ${path}, which was revoked`);
    }
    this.effects.checkCommit();
    this.extractions.checkCommit();
    this.reconcile({ body }, reconciliation);
  }

  #receipt(path, task, sha256) {
    this.receipts.set(`${path} ${task}`, sha256);
    this.#receipted.add(sha256);
    this.#countedLost.delete(`${path} ${task}`);
  }

  #outputsOf = (stage) => stage.outputs.flatMap(({ path }) => this.workspace.files.get(path) ?? []);

  /** Unreceipted bytes are owed a keep only while every look agrees on the work that they belong to. */
  #look(stage, files, partial) {
    const task = partial ? undefined : taskOf(stage, files);
    this.looked.set(stage.name, task);
    for (const file of this.#outputsOf(stage)) if (file.watchedUnder !== task) file.watchedUnder = undefined;
  }
}
