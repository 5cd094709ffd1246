import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startS3 } from '../support/s3.js';
import { lacks } from '../support/tools.js';
import { project } from './fixture.js';

const NAMES = ['a', 'b', 'c'];
const stages = NAMES.map((name, index) => ({
  name,
  run: `seq ${index} 30000 > ${name}.txt`,
  outputs: [{ path: `${name}.txt`, deliver: [{ destination: 'shop', key: `{version}/${name}.txt` }] }],
}));
const releasing = (shop, env) => project(stages, {}, env, { params: { version: 'v1' }, destinations: { shop } });
const waysOf = ({ ran, sent }) => [ran, sent.map(({ via }) => via)];

describe.skipIf(lacks('weed'))('an unchanged release under a new S3 prefix', () => {
  let s3;
  beforeAll(async () => {
    s3 = await startS3();
  });
  afterAll(() => s3?.stop());

  it('uploads no artifact bytes', async () => {
    const [traffic, location] = [await s3.proxy(), s3.location()];
    const folder = releasing(location, traffic.env);
    await folder.exits(0, 'run');
    const uploaded = traffic.uploadedBytes;
    expect(uploaded).toBeGreaterThan(3 * folder.read('c.txt').length);

    expect(waysOf(await folder.json(0, 'run', '--set', 'version=v2'))).toEqual([[], ['copy', 'copy', 'copy']]);
    expect(traffic.uploadedBytes).toBe(uploaded);
    expect(`${await s3.get(`${location.split('/').at(-1)}/v2/b.txt`)}`).toBe(folder.read('b.txt'));
  });

  it('is uploaded, and not rebuilt, where the store refuses to copy', async () => {
    const traffic = await s3.proxy((request) => request.headers['x-amz-copy-source'] && 'cut');
    const folder = releasing(s3.location(), traffic.env);
    await folder.exits(0, 'run');
    expect(waysOf(await folder.json(0, 'run', '--set', 'version=v2'))).toEqual([[], ['upload', 'upload', 'upload']]);
  });
});
