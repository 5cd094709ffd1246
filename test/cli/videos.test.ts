import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { server } from '../support/api.js';
import { lacks } from '../support/tools.js';
import { sha } from '../support/workspace.js';
import { project, toSite, verdicts } from './support.js';

const SECONDS = 2;
const paths = [1, 2, 3, 4, 5].map((number) => `clip${number}.mp4`);

describe.skipIf(lacks('ffmpeg', 'ffprobe'))('five rendered videos after a crash', () => {
  it('get the right plan and repairs through a server, and the same plan after its restart', async () => {
    const service = await server();
    const checks = [{ property: 'duration_seconds', expected: SECONDS, tolerance: 0.2 }];
    const stages = paths.map((path) => ({ name: `render ${path}`, outputs: [{ path, checks, ...toSite }] }));
    const { at, write, remove, json } = project(stages, {}, { RELICT_URL: service.url });
    const [delivered, , truncated, removed, corrupt] = paths;
    for (const [index, path] of paths.entries()) {
      const source = ['-f', 'lavfi', '-i', `testsrc=duration=${SECONDS}:size=${64 + 16 * index}x64:rate=25`];
      // With its index first, a cut file still claims its whole length.
      execFileSync('ffmpeg', ['-v', 'error', ...source, '-c:v', 'mpeg4', '-movflags', '+faststart', at(path)]);
      const bytes = readFileSync(at(path));
      const sidecar = JSON.stringify({ sha256: sha(bytes), size: bytes.length, duration_seconds: SECONDS });
      write(`${path}.json`, path === corrupt ? sidecar.slice(0, 40) : sidecar);
      if (path === truncated) write(path, bytes.subarray(0, bytes.length / 2));
      if (path === delivered) write(`site/${path}`, bytes);
    }
    remove(removed);

    const plan = await json(3, 'plan');
    expect(Object.values(verdicts(plan))).toEqual([
      'keep:checks_passed',
      'keep:checks_passed',
      'produce:short',
      'produce:missing',
      'keep:checks_passed',
    ]);
    expect(plan.artifacts.map(({ deliveries }) => deliveries[0].action)).toEqual([
      'none',
      'upload',
      'wait',
      'wait',
      'upload',
    ]);
    expect(plan.artifacts[4].record.receipt).toBe('invalid');

    const repaired = await json(3, 'reconcile');
    expect(repaired.counts).toEqual({ repaired: 3, skipped: 2, failed: 0, unchanged: 0 });
    const before = await json(3, 'plan');
    expect(before.stages.map(({ action }) => action)).toEqual(['skip', 'skip', 'run', 'run', 'skip']);
    expect(before.artifacts[4].record.receipt).toBe('valid');

    await service.kill();
    await service.restart();
    expect(await json(3, 'plan')).toEqual(before);
    expect(await service.ok('GET', `/runs/${repaired.run}/snapshots/${repaired.plan.snapshot}/plan`)).toEqual(
      repaired.plan,
    );
    expect((await service.ok('GET', '/summary')).repairs).toEqual(repaired.counts);
    expect((await json(3, 'reconcile')).counts).toEqual({ repaired: 0, skipped: 2, failed: 0, unchanged: 3 });
  });
});
