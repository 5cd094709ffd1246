// Whether requests slow down as one pipeline's history grows, and what an unchanged run adds to the store.
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { figure, median, memoryOf, ratio, sha, timeOf, withServer } from './support.mjs';

const RUNS = Number(process.env.BENCH_RUNS ?? 100_000);
const FILLERS = 32;
const SAMPLES = 500;
const IDLE_MS = 5000;

function pipelineOf(count) {
  const files = Array.from({ length: count }, (_, n) => ({
    path: `${n}.csv`,
    size: 9,
    sha256: sha(`${n}`),
    measured: { rows: 1 },
  }));
  const stages = files.map(({ path }) => ({
    name: path,
    outputs: [{ path, checks: [{ property: 'rows', expected: 1 }] }],
  }));
  return { files, manifest: { pipeline: `nightly-${count}`, stages } };
}

async function wholeRun({ call }, { manifest, files }) {
  const base = `/runs/${(await call('/runs', { manifest })).id}`;
  const { id } = await call(`${base}/snapshots`, { files });
  await call(`${base}/commit`, { snapshot: id });
}

function bytesIn(path) {
  const db = new Database(path, { readonly: true });
  const [pages, size] = ['page_count', 'page_size'].map((name) => db.pragma(name, { simple: true }));
  db.close();
  return pages * size;
}

async function requestsOn({ call, send }, { manifest, files }) {
  const base = `/runs/${(await call('/runs', { manifest })).id}`;
  let serial = 0;
  return {
    summary: () => send('/summary'),
    'run status': () => send(base),
    'snapshot and plan': async () => send(`${base}/snapshots/${(await call(`${base}/snapshots`, { files })).id}/plan`),
    'a receipt': () =>
      call(`${base}/receipts`, { receipts: [{ kind: 'production', ...files[0], generation: `${++serial}` }] }),
  };
}

export const historyBench = () =>
  withServer((empty) =>
    withServer(async (aged) => {
      const pipeline = pipelineOf(3);
      for (const server of [empty, aged]) await wholeRun(server, pipeline);
      let left = RUNS;
      await Promise.all(
        Array.from({ length: FILLERS }, async () => {
          while (left-- > 0) await wholeRun(aged, pipeline);
        }),
      );
      const perRun = bytesIn(aged.db) / RUNS;

      const [theirs, ours] = [await requestsOn(empty, pipeline), await requestsOn(aged, pipeline)];
      const rows = [];
      for (const name of Object.keys(ours)) {
        const times = [];
        // The first samples warm up the empty server, whose code has had less use.
        for (let n = 0; n < 3 * SAMPLES; n++) times.push([await timeOf(ours[name]), await timeOf(theirs[name])]);
        const side = (index) => median(times.slice(-SAMPLES).map((pair) => pair[index]));
        rows.push(
          ratio(
            `${name}, after ${RUNS.toLocaleString('en')} runs`,
            'a nearly empty store',
            side(0),
            side(1),
            'ms',
            1.5,
            1,
          ),
        );
      }
      return [...rows, figure('store growth for an unchanged run of 3 artifacts', perRun, 'bytes')];
    }),
  );

export const footprintBench = () =>
  withServer(async (server) => {
    await sleep(IDLE_MS);
    const idle = memoryOf(server.pid, 'VmRSS');
    const [pipeline, runs] = [pipelineOf(10_000), 20];
    for (const _ of [1, 2]) await wholeRun(server, pipeline);
    const before = bytesIn(server.db);
    for (let n = 0; n < runs; n++) await wholeRun(server, pipeline);
    return [
      figure("the idle server's memory", idle, 'MiB', 120),
      figure('store growth for an unchanged run of 10,000 artifacts', (bytesIn(server.db) - before) / runs, 'bytes'),
    ];
  });
