// Large plans: their time against plain JSON handling, their growth, what they do to heartbeats, and their memory.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { figure, median, memoryOf, ratio, sha, timeOf, withServer } from './support.mjs';

const ROUNDS = 5;
const PER_STAGE = 100;
const PART_FILES = 100_000;

const pathOf = (n) => `out/${Math.floor(n / PER_STAGE)}/${n}.csv`;
const fileOf = (n, take) => ({
  path: pathOf(n),
  size: 1000 + n,
  sha256: sha(`${n}`),
  generation: `${take}:${n}`,
  measured: { rows: 10 },
});
const range = (from, count) => Array.from({ length: count }, (_, n) => from + n);

function manifestOf(pipeline, count, checks) {
  const stage = (n) => ({
    name: `stage-${n}`,
    outputs: range(n * PER_STAGE, PER_STAGE).map((each) => ({ path: pathOf(each), checks })),
  });
  return { pipeline, stages: range(0, count / PER_STAGE).map(stage) };
}

/** The longest wait of a heartbeat in the same pipeline while `work` goes on. */
async function slowestHeartbeat({ url, call }, run, work) {
  const other = await call('/runs', { manifest: { pipeline: run.pipeline, stages: [{ name: 'beating' }] } });
  const attempt = `/runs/${other.id}/attempts/${(await call(`/runs/${other.id}/attempts`, { stage: 'beating', worker: 'w', files: [] })).id}`;
  const worker = new Worker(new URL('heartbeats.mjs', import.meta.url), {
    workerData: `${url}/v1${attempt}/heartbeat`,
  });
  await once(worker, 'message');
  await work();
  worker.postMessage('stop');
  const [slowest] = await once(worker, 'message');
  await worker.terminate();
  await call(`${attempt}/finish`, { outcome: 'succeeded', files: [] });
  return slowest;
}

/** One pipeline's life: its first look, which has to remember every file, then a look once they are receipted. */
async function round(server, pipeline, count, { beating } = {}) {
  const run = await server.call('/runs', {
    manifest: manifestOf(pipeline, count, [{ property: 'rows', expected: 10 }]),
  });
  const look = async (take) => {
    // Every generation is new, so that nothing stored for an earlier look can be reused.
    const body = Buffer.from(JSON.stringify({ files: range(0, count).map((n) => fileOf(n, take)) }));
    let [id, pieces] = [];
    const work = async () => {
      ({ id } = JSON.parse(Buffer.concat(await server.send(`/runs/${run.id}/snapshots`, body))));
      pieces = await server.send(`/runs/${run.id}/snapshots/${id}/plan`);
    };
    const ms = beating ? await slowestHeartbeat(server, run, work) : await timeOf(work);
    const texts = [body.toString(), Buffer.concat(pieces).toString()];
    assert.equal(JSON.parse(texts[1]).totals.production.keep, count);
    return { id, ms, json: await timeOf(() => texts.map((text) => JSON.stringify(JSON.parse(text)))) };
  };
  const first = await look(1);
  await server.send(`/runs/${run.id}/reconciliations`, JSON.stringify({ snapshot: first.id }));
  return { first, later: await look(2) };
}

export const plansBench = () =>
  withServer(async (server) => {
    const [small, large] = [[], []];
    await round(server, 'warm-up', 10_000);
    for (let n = 0; n < ROUNDS; n++) {
      small.push(await round(server, `small-${n}`, 10_000));
      large.push(await round(server, `large-${n}`, 100_000));
    }
    const of = (rounds, look, field) => median(rounds.map((each) => each[look][field]));
    return [
      ...Object.entries({ first: 'first look', later: 'receipted' }).flatMap(([look, name]) => [
        ratio(
          `snapshot and plan, 100,000 artifacts, ${name}`,
          'parsing and serialising the same JSON',
          of(large, look, 'ms'),
          of(large, look, 'json'),
          'ms',
          5,
          2,
        ),
        ratio('the same', 'itself at 10,000', of(large, look, 'ms'), of(small, look, 'ms'), 'ms', 13, 10),
      ]),
    ];
  });

export const heartbeatBench = () =>
  withServer(async (server) => {
    const waits = [];
    for (let n = 0; n < 3; n++) {
      const { first, later } = await round(server, `beating-${n}`, 100_000, { beating: true });
      waits.push(first.ms, later.ms);
    }
    return [figure('slowest heartbeat during six plans of 100,000 artifacts', Math.max(...waits), 'ms', 250)];
  });

export const millionBench = () =>
  withServer(async ({ call, send, pid }) => {
    const count = 1_000_000;
    // With a check on each output, the manifest would not fit in one request.
    const run = await call('/runs', { manifest: manifestOf('million', count) });
    const base = `/runs/${run.id}`;
    const parts = range(0, count / PART_FILES).map(
      (part) => () => range(part * PART_FILES, PART_FILES).map((n) => fileOf(n, 1)),
    );
    const plan = async (expected) => {
      const { id } = await call(`${base}/snapshots`, { files: [], commit: false });
      for (const files of parts) await call(`${base}/snapshots/${id}/parts`, { files: files() });
      return timeOf(async () => {
        assert.equal((await call(`${base}/snapshots/${id}/commit`, {})).totals.production[expected], count);
        await send(`${base}/snapshots/${id}/plan`);
      });
    };
    const first = await plan('hold');
    for (const files of parts)
      await call(`${base}/receipts`, { receipts: files().map((file) => ({ kind: 'production', ...file })) });
    const later = await plan('keep');
    return [
      figure(
        'commit and read a plan of 1,000,000 artifacts, the slower of first look and receipted',
        Math.max(first, later) / 1000,
        's',
      ),
      figure("the server's peak memory for both", memoryOf(pid, 'VmHWM'), 'MiB', 2048),
    ];
  });
