// Sees every request that reaches the service, with its answer, and holds both against the truth. It keeps what the
// service has been told, never what the rules should make of it.
import { lineageOf, stageOf, subjectOf, taskOf } from './pipeline.js';
import { checkPlan } from './plan-checks.js';
import { demand } from './promises.js';
import { mayStillLand } from './provider.js';

export class Referee {
  /** By path and task: the bytes that the latest acknowledged receipt names. */
  receipts = new Map();
  /** Tasks with bytes that a worker called its own work. No record can know better. */
  vouched = new Set();
  revoked = new Set();
  redo = new Set();
  attempts = new Map();
  /** By stage: its newest attempt, and the task at its latest look. */
  newest = new Map();
  looked = new Map();
  snapshots = new Map();
  #receipted = new Set();
  #countedLost = new Set();

  constructor({ workspace, provider, clock }) {
    Object.assign(this, { workspace, provider, clock });
  }

  /** Calls the method that is named after the route, if there is one. A replay has done nothing new. */
  observe(request, reply, replayed) {
    if (!replayed || request.route === 'beginEffect') this[request.route]?.(request, reply);
    const effect = request.route === 'getEffect' ? reply : reply.effect;
    if (effect && !replayed) this.#checkState(effect);
  }

  /** What the service could know of a file that `author` writes now. An author is an attempt, or undefined. */
  circumstances(stage, author, task) {
    const newest = this.newest.get(stage.name);
    const own = author ? author === newest?.id && task === newest.task : !newest || newest.finished;
    const watched = own && this.looked.get(stage.name) === task;
    return {
      author,
      stray: !(own && author),
      amidAttempt: newest !== undefined && !newest.finished,
      watchedUnder: watched ? task : undefined,
    };
  }

  hasReceipt = (sha256) => this.#receipted.has(sha256);

  createSnapshot({ sight }, { id, run, plan, overtaken }) {
    // A plan that was overtaken is judged by what follows from it, since it was made before the latest news.
    if (!overtaken) checkPlan(this, plan, sight);
    this.snapshots.set(id, { id, run, plan, sight });
    for (const stage of sight.design.stages) this.#look(stage, sight.files, sight.partial);
  }

  startAttempt({ sight, worker }, { id, stage: name, fence, expires_at }) {
    const previous = this.newest.get(name);
    demand(fence > (previous?.fence ?? 0), 'durable', `the fence of ${name} fell to ${fence}`);
    const held = previous && !previous.finished && !previous.stopped && previous.expiresAt > this.clock.now;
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
    if (status === 'recorded') this.redo.delete(file.path);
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
    demand(snapshot.plan.status === 'complete', 'honest', `a plan that is ${snapshot.plan.status} was committed`);
    for (const { path, sha256 } of release.artifacts) {
      demand(!this.redo.has(path), 'honest', `the release holds ${path}, which awaits a redo`);
      demand(snapshot.sight.files.get(path).sha256 === sha256, 'bytes', `the release names other bytes for ${path}`);
      demand(!this.revoked.has(sha256), 'honest', `the release holds ${path}, which was revoked`);
    }
    const unknown = this.provider.tries.find((each) => mayStillLand(each) && !each.stage.effect.idempotent);
    demand(!unknown, 'honest', `the run is committed while ${unknown?.key} may still land`);
    this.reconcile({ body }, reconciliation);
  }

  beginEffect({ body }, { decision, effect }) {
    if (decision !== 'proceed') return;
    const { key, try: number, provider_key: providerKey } = effect;
    demand(!this.provider.find(key, number), 'once', `try ${number} of ${key} is told to proceed again`);
    const { id, stage, sight, worker, expiresAt, finished } = this.attempts.get(body.attempt);
    const live = this.newest.get(stage.name).id === id && !finished && expiresAt > this.clock.now;
    demand(live, 'once', `${id} may begin ${key} without a lease`);
    const approved = this.provider.approvals.has(`${key} ${effect.payload_digest}`);
    demand(approved || !stage.effect.approval, 'once', `${key} may begin without an approval of this payload`);
    const [subject, lineage] = [subjectOf(stage, sight.files), lineageOf(sight.design, stage, sight.files)];
    const allowedAt = this.clock.now;
    this.provider.allow({ stage, key, number, subject, lineage, providerKey, allowedAt, worker, approved });
  }

  decideEffect({ params, body }) {
    if (body.decision === 'approve') this.provider.approvals.add(`${params.key} ${body.payload_digest}`);
    if (body.decision === 'rearm') this.provider.rearm(params.key);
  }

  #checkState({ key, state, try: number }) {
    const { provider } = this;
    const tries = provider.tries.filter((each) => each.key === key && !each.rearmed);
    demand(!tries.some((each) => each.number > number), 'durable', `a try of ${key} is forgotten`);
    if (state === 'delivered') demand(provider.hasLanded(key), 'honest', `${key} is delivered, but never landed`);
    if (state !== 'not_delivered') return;
    const happened = tries.some((each) => each.fate === 'landed' || each.fate === 'partial' || mayStillLand(each));
    demand(!happened, 'once', `${key} is called not delivered, though it has landed or still may`);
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
