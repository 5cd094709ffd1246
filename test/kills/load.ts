// Clients that write until their server dies. Each acknowledgement leaves a check to make once it is back.
import { expect } from 'vitest';
import { sha } from '../support/workspace.js';

const CLIENTS = ['a', 'b', 'c', 'd', 'e', 'f'];
/** More than any client gets through before the kill. */
const TURNS = 12;

const manifestOf = (pipeline) => ({
  pipeline,
  stages: CLIENTS.flatMap((name) => [
    { name },
    { name: `${name}-files`, outputs: Array.from({ length: TURNS }, (_, turn) => ({ path: `${name}/${turn}` })) },
  ]),
});

class Severed extends Error {}

export class Load {
  checks = [];
  /** How many requests were in flight at the kill. */
  severed = 0;
  #intents = [];
  #proceeded = new Set();

  /** `onAcknowledged` hears how many writes have been. */
  constructor(url, run, dice, onAcknowledged) {
    Object.assign(this, { url, run, dice, onAcknowledged });
  }

  async work() {
    await this.#call('/runs', { id: this.run, manifest: manifestOf(this.run) });
    const ended = (error) => {
      if (!(error instanceof Severed)) throw error;
      this.severed++;
    };
    await Promise.all(CLIENTS.map((name) => this.#client(name).catch(ended)));
  }

  /** Makes every check, and asks for every effect again as a worker that retries would. */
  async verify() {
    await Promise.all(this.checks.map((check) => check()));
    for (const intent of this.#intents) {
      const again = await Promise.all([this.#begin(intent), this.#begin({ ...intent, idempotencyKey: undefined })]);
      for (const { effect } of again) expect(effect.try, `the tries of ${effect.key}`).toBeLessThanOrEqual(1);
    }
    return (await this.#inRun('')).position;
  }

  async #client(name) {
    for (let turn = 0; turn < TURNS; turn++) {
      const file = { path: `${name}/${turn}`, sha256: sha(`${this.run} ${name} ${turn}`), size: turn };
      const steps = [() => this.#receipt(file), () => this.#attempt(name, turn), () => this.#snapshot(file)];
      const first = this.dice.below(steps.length);
      for (const step of [...steps.slice(first), ...steps.slice(0, first)]) await step();
    }
  }

  async #receipt(file) {
    const post = () => this.#inRun('/receipts', { receipts: [{ kind: 'production', ...file }] });
    await post();
    this.#acknowledged(async () => expect((await post()).results).toEqual([{ status: 'duplicate' }]));
  }

  async #snapshot(file) {
    const { id, totals } = await this.#inRun('/snapshots', { files: [file], partial: true });
    this.#acknowledged(async () => expect(await this.#inRun(`/snapshots/${id}/plan`)).toMatchObject({ totals }));
  }

  async #attempt(stage, turn) {
    const { id, fence } = await this.#inRun('/attempts', { stage, worker: stage, files: [], lease_seconds: 600 });
    this.#expectLater(`/attempts/${id}`, { fence });

    const key = `${stage}-${turn}`;
    const intent = { key, attempt: id, idempotencyKey: this.dice.percent(50) ? key : undefined };
    this.#intents.push(intent);
    expect((await this.#begin(intent)).decision).toBe('proceed');
    this.#expectLater(`/effects/${key}`, { try: 1 });

    await this.#inRun(`/effects/${key}/evidence`, {
      outcome: 'delivered',
      source: 'worker',
      proof: 'Sent.',
      result: key,
    });
    this.#expectLater(`/effects/${key}`, { state: 'delivered', result: key });
    await this.#inRun(`/attempts/${id}/finish`, { outcome: 'succeeded', files: [] });
    this.#expectLater(`/attempts/${id}`, { status: 'succeeded' });
  }

  async #begin({ key, attempt, idempotencyKey }) {
    const reply = await this.#inRun('/effects', { key, attempt, kind: 'message', payload: key }, idempotencyKey);
    if (reply.decision !== 'proceed') return reply;
    expect(this.#proceeded, 'the effects that were told to proceed').not.toContain(key);
    this.#proceeded.add(key);
    return reply;
  }

  #expectLater(path, fields) {
    this.#acknowledged(async () => expect(await this.#inRun(path)).toMatchObject(fields));
  }

  #acknowledged(check) {
    this.onAcknowledged(this.checks.push(check));
  }

  #inRun(path, body?, idempotencyKey?) {
    return this.#call(`/runs/${this.run}${path}`, body, idempotencyKey);
  }

  async #call(path, body?, idempotencyKey?) {
    const headers = {
      'content-type': 'application/json',
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
    };
    const [status, text] = await fetch(
      `${this.url}/v1${path}`,
      body && { method: 'POST', headers, body: JSON.stringify(body) },
    )
      .then(async (reply) => [reply.status, await reply.text()])
      .catch((cause) => {
        throw new Severed(path, { cause });
      });
    expect(status, `${path}: ${text}`).toBeLessThan(300);
    return JSON.parse(text);
  }
}
