// `relict scan` against two openssl processes on the same files, as whole processes with a warm page cache.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BIN, ENV, inScratch, median, ratio } from './support.mjs';

const SMALL = { count: 10_000, bytes: 16 * 1024, perFolder: 100 };
const LARGE = { count: 4, mebibytes: 256 };
const ROUNDS = 7;

function makeFiles(dir) {
  const paths = [];
  for (let n = 0; n < SMALL.count; n++) {
    const folder = `data/${Math.floor(n / SMALL.perFolder)}`;
    mkdirSync(join(dir, folder), { recursive: true });
    paths.push(`${folder}/${n}.bin`);
    writeFileSync(join(dir, paths.at(-1)), randomBytes(SMALL.bytes));
  }
  for (let n = 0; n < LARGE.count; n++) {
    const block = randomBytes(1024 * 1024);
    paths.push(`data/large-${n}.bin`);
    for (let written = 0; written < LARGE.mebibytes; written++) appendFileSync(join(dir, paths.at(-1)), block);
  }
  return paths;
}

/** Runs the commands side by side, and returns the milliseconds until the last has ended and what each printed. */
async function timed(cwd, ...commands) {
  const began = performance.now();
  const printed = await Promise.all(
    commands.map(async ([program, ...args]) => {
      const child = spawn(program, args, { cwd, env: ENV, stdio: ['ignore', 'pipe', 'inherit'] });
      const [chunks, [status]] = await Promise.all([child.stdout.toArray(), once(child, 'close')]);
      assert.equal(status, 0, `${program} failed`);
      return chunks;
    }),
  );
  return { ms: performance.now() - began, out: Buffer.concat(printed.flat()).toString() };
}

const medianMs = (runs) => median(runs.map(({ ms }) => ms));

function assertSameDigests(scan, openssl) {
  const ours = JSON.parse(scan.out).files.map(({ path, sha256 }) => `${sha256} *${path}`);
  assert.deepEqual(ours.sort(), openssl.out.trimEnd().split('\n').sort());
}

export const scanBench = () =>
  inScratch(async (dir) => {
    const paths = makeFiles(dir);
    const halves = [0, 1].map((half) => [
      'openssl',
      'dgst',
      '-sha256',
      '-r',
      ...paths.filter((_, n) => n % 2 === half),
    ]);
    const scan = [process.execPath, BIN, 'scan', 'data', '--json'];
    const runs = { openssl: [], rehash: [], cached: [] };
    // In turns, so that a busy moment slows all three alike.
    for (let round = 0; round < ROUNDS; round++) {
      runs.openssl.push(await timed(dir, ...halves));
      runs.rehash.push(await timed(dir, [...scan, '--rehash']));
      runs.cached.push(await timed(dir, scan));
    }
    const row = (name, scans, bar, goal) => {
      assertSameDigests(scans.at(-1), runs.openssl.at(-1));
      return ratio(
        name,
        'two openssl dgst -sha256 processes',
        medianMs(scans),
        medianMs(runs.openssl),
        'ms',
        bar,
        goal,
      );
    };
    return [
      row('scan --rehash, 10,000 × 16 KiB + 4 × 256 MiB', runs.rehash, 1.5, 1.2),
      row('the same scan, from the generation cache', runs.cached, 0.8, 0.5),
    ];
  });
