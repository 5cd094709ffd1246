// The command as a whole process: a run with nothing to do, and the memory of scanning one huge file.
import { execFileSync } from 'node:child_process';
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BIN, ENV, figure, inScratch, MIB, median, ratio, timeOf } from './support.mjs';

const ROUNDS = 31;
const MANIFEST = `pipeline: nightly
destinations: {site: ./site}
stages:
  - name: export
    run: seq 0 1000 > raw.csv
    outputs: [{path: raw.csv, checks: [{property: rows, expected: 1000}]}]
  - name: transform
    run: sort -n raw.csv > clean.csv
    inputs: [raw.csv]
    outputs: [{path: clean.csv, checks: [{property: rows, expected: 1000}], deliver: [{destination: site}]}]
  - name: announce
    run: echo sent >> messages.log
    needs: [transform]
    effect: {kind: message}
`;

const node = (cwd, ...args) => execFileSync(process.execPath, args, { cwd, env: ENV, stdio: 'pipe' });

export const idleRunBench = () =>
  inScratch(async (dir) => {
    writeFileSync(join(dir, 'relict.yaml'), MANIFEST);
    node(dir, BIN, 'run');
    const [ours, theirs] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await timeOf(() => node(dir, BIN, 'run')));
      theirs.push(await timeOf(() => node(dir, '-e', '0')));
    }
    return [
      ratio(
        'relict run with nothing to do, three stages, embedded',
        'node -e 0',
        median(ours),
        median(theirs),
        'ms',
        6,
        3,
      ),
    ];
  });

export const hugeFileBench = () =>
  inScratch((dir) => {
    writeFileSync(join(dir, 'huge.bin'), '');
    truncateSync(join(dir, 'huge.bin'), 10 * 1024 * MIB);
    writeFileSync(
      join(dir, 'peak.cjs'),
      "process.on('exit', () => console.log(/VmHWM:\\s+(\\d+)/.exec(require('fs').readFileSync('/proc/self/status'))[1]));",
    );
    const lines = node(dir, '--require', './peak.cjs', BIN, 'scan', 'huge.bin', '--json').toString().trim().split('\n');
    return [figure('peak memory of scanning a sparse 10 GiB file', Number(lines.at(-1)) / 1024, 'MiB', 200)];
  });
