// The two ways in which a stage's work is done: under an attempt, or by a script that only posts receipts.
import { extractSummary } from './agent.js';
import { call } from './network.js';
import { isProvable, SETTLE_SECONDS, taskOf } from './pipeline.js';
import { measure, stageEntries } from './workspace.js';

export const LEASE_SECONDS = 30;

export function* attemptStage(world, self, job) {
  const { workspace, dice } = world;
  const { run, design, stage, planned, plan } = job;
  const listing = () => {
    const files = new Map(workspace.files);
    return { sight: { design, files }, files: stageEntries(stage, files) };
  };
  const before = listing();
  const { id: attempt } = yield* call(world, {
    route: 'startAttempt',
    params: { run },
    body: {
      stage: stage.name,
      worker: self.name,
      files: before.files,
      lease_seconds: LEASE_SECONDS,
      as_of: plan.position,
    },
    sight: before.sight,
    worker: self,
  });
  if (!attempt) return;
  const params = { run, attempt };
  const finish = (outcome, { sight, files }) =>
    call(world, { route: 'finishAttempt', params, body: { outcome, files }, sight });

  const sending = planned.effect && (yield* begin(world, self, job, attempt));
  if (planned.effect && !sending) return yield* finish('released', before);
  if (world.strikes('worker')) yield* call(world, { route: 'heartbeat', params, body: {} });
  const made = yield* write(world, job, attempt);
  const sent = !sending || (yield* send(world, params, sending, made));
  const { refused } = yield* finish(made && sent ? 'succeeded' : 'failed', listing());
  if (stage.summary && made && sent && Array.isArray(refused)) yield* extractSummary(world, run, stage.name);
  if (sent || dice.percent(30)) return;
  yield* call(world, { route: 'stopAttempt', params, body: { proof: 'Its command has ended.' } });
}

/** The try that may be sent, if any. */
function* begin(world, self, { run, stage, planned, plannedAt }, attempt) {
  const { key, payload, due, state } = planned.effect;
  if (!due && state === 'delivered') {
    // It runs again only to remake an output, and the provider is trusted to know its key.
    const effect = yield { route: 'getEffect', params: { run, key } };
    if (effect.state !== 'delivered') return undefined;
    return { stage, key, providerKey: effect.provider_key, allowedAt: plannedAt, worker: self };
  }
  const body = { ...stage.effect, key, payload, attempt };
  const { decision, effect } = yield* call(world, { route: 'beginEffect', params: { run }, body });
  if (decision === 'proceed') return world.provider.find(key, effect.try);
  const unheard = world.provider.tries.filter((each) => each.worker === self && each.fate === 'unsent');
  for (const each of unheard) each.fate = 'refused';
  if (effect?.state === 'in_flight' && effect.tries.at(-1).attempt === attempt) {
    yield* report(world, { run, attempt }, { key, number: effect.try }, 'not_delivered');
  }
  return undefined;
}

const report = (world, { run, attempt }, { key, number }, outcome) =>
  call(world, {
    route: 'postEvidence',
    params: { run, key },
    body: { try: number, attempt, outcome, source: 'worker', proof: 'It saw that.' },
  });

/** True if the worker saw it land. */
function* send(world, params, sending, willing) {
  yield;
  const { provider, dice } = world;
  const flaws = [
    'refused',
    'swallowed',
    'slow',
    'slow',
    'unanswered',
    ...(sending.stage.effect.idempotent ? [] : ['partial']),
  ];
  const flaw = willing ? world.strikes('provider') && dice.pick(flaws) : 'refused';
  if (flaw) world.fault(`effect: ${flaw}`, sending.key);
  if (flaw === 'refused' || flaw === 'swallowed') sending.fate = 'refused';
  else if (flaw === 'slow') {
    sending.fate = 'travelling';
    world.later(1 + dice.below(SETTLE_SECONDS - 1), `${sending.key} lands`, () => provider.land(sending));
  } else {
    world.tell?.(`${sending.key} lands`);
    provider.land(sending, flaw === 'partial' ? 'partial' : 'landed');
  }
  const outcome = flaw ? ({ refused: 'not_delivered', partial: 'partial' }[flaw] ?? 'unknown') : 'delivered';
  if (sending.number) yield* report(world, params, sending, outcome);
  return !flaw;
}

/** Writes the needed outputs in place, half first. True if the command would exit 0. */
function* write(world, { stage, needed, files }, attempt) {
  if (needed.length === 0) return true;
  yield;
  const { workspace, referee, dice } = world;
  const inputs = new Map(workspace.files);
  if (stage.inputs.some((path) => !inputs.has(path) || inputs.get(path).unreadable)) return false;
  const task = taskOf(stage, inputs);
  const put = (path, whole) => {
    const truth = referee.circumstances(stage, attempt, task);
    // Only a known writer may be cut where no check would show it.
    const file = workspace.produce(stage, path, inputs, { ...truth, whole, cutLate: !truth.stray });
    world.tell?.(`${attempt ?? 'a script'} writes ${whole ? 'all' : 'half'} of ${path}: ${file.sha256.slice(0, 6)}`);
  };
  if (!attempt && task !== taskOf(stage, files)) return false;
  for (const path of needed) workspace.files.delete(path);
  for (const output of stage.outputs.filter(({ path }) => needed.includes(path))) {
    yield;
    put(output.path, false);
    if (world.strikes('worker')) {
      world.fault('command: stops short', output.path);
      return isProvable(output) && dice.percent(50);
    }
    yield;
    put(output.path, true);
  }
  return true;
}

export function* scriptStage(world, _self, job) {
  const { run, stage, needed, files } = job;
  if (!(yield* write(world, job))) return;
  const inputs = Object.fromEntries(stage.inputs.map((path) => [path, files.get(path).sha256]));
  const written = needed.map((path) => world.workspace.files.get(path));
  for (const file of written.filter((each) => each?.subject && taskOf(stage, files).startsWith(each.subject))) {
    const { path, sha256, size, generation } = file;
    const sound = { kind: 'production', path, sha256, size, generation, inputs, measured: measure(file) };
    const forms = {
      size: { ...sound, size: size + 1 },
      text: { path, raw: '{"sha256": "' },
      sha: { ...sound, sha256: '' },
    };
    const broken = world.dice.pick([undefined, undefined, 'lost', 'size', 'text', 'sha']);
    if (broken) world.fault(`receipt: ${broken === 'lost' ? 'lost' : 'broken'}`, path);
    if (broken === 'lost') continue;
    const body = { receipts: [forms[broken] ?? sound] };
    yield* call(world, { route: 'postReceipts', params: { run }, body, claim: { stage, files, file, broken } });
  }
}
