// Real server processes on one ledger, raced and killed.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { server } from '../support/api.js';
import { privatePostgres } from '../support/postgres.js';
import { ENGINES, freshDb } from '../support/store.js';
import { workspace } from '../support/workspace.js';

const STAGES = ['a', 'b', 'c'];
const MANIFEST = { pipeline: 'race', stages: STAGES.map((name) => ({ name })) };
const WORKERS = 5;
const KEYS_PER_ATTEMPT = 4;
/** Intents that must be granted between one blow and the next. */
const STRETCH = 20;

/** What the workers were told, which the ledger must never contradict. */
class Race {
  attempts = [];
  proceeds = [];
  delivered = [];
  surprises = [];
  over = false;

  constructor(servers, base) {
    Object.assign(this, { servers, base });
  }

  /** The body of a 2xx reply. A refusal, an outage and a lost reply all give nothing. */
  async post(turn, path, body) {
    const reply = await this.servers[turn % 2].post(this.base + path, body).catch(() => undefined);
    if (reply?.status < 300) return reply.body;
    if (reply && ![409, 503].includes(reply.status)) this.surprises.push(reply.text);
    await sleep(100);
  }

  /** Every third first try is reported as not delivered, so that second tries are raced for too. */
  async perform(turn, attempt, key) {
    const begun = await Promise.all(
      [0, 1].map((at) => this.post(at, '/effects', { key, kind: 'payment', attempt, payload: { key } })),
    );
    for (const { effect } of begun.filter((reply) => reply?.decision === 'proceed')) {
      this.proceeds.push({ key, try: effect.try });
      const outcome = effect.try === 1 && turn % 3 === 0 ? 'not_delivered' : 'delivered';
      const evidence = { try: effect.try, outcome, source: 'worker', attempt, proof: 'seen' };
      const settled = await this.post(turn, `/effects/${key}/evidence`, evidence);
      if (settled?.effect.state === 'delivered') this.delivered.push(key);
    }
  }

  /** A reply that was lost leaves an effect ambiguous, which rightly stops its stage until an operator speaks. */
  async settle(turn, key) {
    const evidence = { outcome: 'delivered', source: 'operator', proof: 'checked' };
    await this.post(turn, `/effects/${key}/evidence`, evidence);
  }

  async work(worker) {
    for (let turn = worker; !this.over; turn++) {
      const lease = { stage: STAGES[turn % STAGES.length], worker: `worker ${worker}`, files: [], lease_seconds: 2 };
      const attempt = await this.post(turn, '/attempts', lease);
      if (!attempt) continue;
      this.attempts.push(attempt);
      const open = await this.servers[turn % 2].get(`${this.base}/effects?open=true`).catch(() => undefined);
      for (const { key, unsettled } of open?.body.items ?? []) if (unsettled) await this.settle(turn, key);
      // Each key is also asked for by the attempt before or after this one, often on another stage.
      const first = (this.attempts.length * KEYS_PER_ATTEMPT) / 2;
      for (let key = first; key < first + KEYS_PER_ATTEMPT; key++) await this.perform(turn, attempt.id, `key-${key}`);
      await this.post(turn + 1, `/attempts/${attempt.id}/finish`, { outcome: 'released', files: [] });
    }
  }

  async progress() {
    for (const goal = this.proceeds.length + STRETCH; this.proceeds.length < goal; await sleep(10)) {
      expect(this.surprises).toEqual([]);
    }
  }
}

const repeated = (names) => names.filter((name, index) => names.indexOf(name) !== index);

describe.each(ENGINES)('two servers on one %s ledger', (engine) => {
  it('grant each lease and each try once and lose no acknowledged write, through kills and restarts', async () => {
    const postgres = engine === 'postgres' ? await privatePostgres() : undefined;
    const db = postgres?.url ?? (await freshDb(engine));
    const servers = await Promise.all([server({ db }), server({ db })]);
    const run = await servers[0].run(MANIFEST);
    const race = new Race(servers, run.base);
    const working = Array.from({ length: WORKERS }, (_, worker) => race.work(worker));
    try {
      await race.progress();
      await servers[1].kill();
      await race.progress();
      await servers[1].restart();
      await race.progress();
      await postgres?.restart();
      await race.progress();
    } finally {
      race.over = true;
      await Promise.all(working);
    }

    expect(repeated(race.attempts.map(({ stage, fence }) => `${stage} ${fence}`))).toEqual([]);
    expect(repeated(race.proceeds.map((proceed) => `${proceed.key} ${proceed.try}`))).toEqual([]);
    const read = (path) => servers[1].ok('GET', run.base + path);
    for (const { id, fence } of race.attempts) expect((await read(`/attempts/${id}`)).fence).toBe(fence);
    for (const { key, try: number } of race.proceeds) {
      expect((await read(`/effects/${key}`)).try).toBeGreaterThanOrEqual(number);
    }
    for (const key of race.delivered) expect((await read(`/effects/${key}`)).state).toBe('delivered');
    expect(await workspace().relict('doctor', '--db', db)).toMatchObject({ code: 0 });
  });
});

describe.each(ENGINES)('commands that start together on a new %s ledger', (engine) => {
  it('all succeed, as under make -j', async () => {
    const space = workspace({}, { RELICT_DB: await freshDb(engine) });
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    const results = await Promise.all(names.map((name) => space.relict('token', 'create', name, '--role', 'reader')));
    for (const { code, err } of results) expect(code, err).toBe(0);
    const listed = (await space.relict('token', 'list', '--json')).out;
    expect(
      JSON.parse(listed)
        .items.map(({ principal }) => principal)
        .sort(),
    ).toEqual(names);
  });
});
