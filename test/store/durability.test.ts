// "Acknowledged means on disk", against a real server and a disk that misbehaves.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import Database from 'better-sqlite3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { caller, server } from '../support/api.js';
import { lacks } from '../support/tools.js';
import { BIN, cleanEnv, workspace } from '../support/workspace.js';
import { tamper } from './ledger.js';

const manifest = (pipeline) => ({ pipeline, stages: [{ name: 'send' }] });
const runIds = async (api) => (await api.ok('GET', '/runs?limit=1000')).items.map(({ id }) => id).sort();

describe.skipIf(lacks('strace'))('the system calls of a write', () => {
  it('sync the log after writing it, and only then send the reply', async () => {
    const space = workspace();
    const tracing = ['-y', '-s', '20', '-o', 'trace', '-e', 'trace=pwrite64,write,writev,fsync,fdatasync'];
    const serving = [process.execPath, BIN, 'serve', '--json', '--port', '0'];
    const options = { cwd: space.dir, env: cleanEnv(), detached: true, stdio: ['ignore', 'pipe', 'ignore'] };
    const strace = spawn('strace', [...tracing, ...serving], options);
    const ended = once(strace, 'close');
    const stop = () => strace.exitCode ?? strace.signalCode ?? process.kill(-strace.pid, 'SIGTERM');
    onTestFinished(() => void stop());

    const run = await caller(JSON.parse(await once(strace.stdout, 'data')).url).run(manifest('p'));
    const { id: attempt } = await run.post('/attempts', { stage: 'send', worker: 'test', files: [] });
    expect((await run.post('/effects', { key: 'k', kind: 'payment', attempt, payload: {} })).decision).toBe('proceed');
    stop();
    await ended;

    const steps = { w: /^pwrite64\(.*-wal>/, s: /^f(data)?sync\(.*-wal>\) += 0/, R: /^writev?\(.*"HTTP\/1.1 20/ };
    const letterOf = (line) => Object.keys(steps).find((letter) => steps[letter].test(line));
    expect(space.read('trace').split('\n').map(letterOf).join('')).toMatch(/^([ws]*ws+R){3}[ws]*$/);
  });
});

describe.skipIf(lacks('prlimit'))('a disk that fills', () => {
  it('refuses writes by cause, keeps serving reads, loses nothing, and recovers without a restart', async () => {
    const api = await server();
    const allow = (bytes) => execFileSync('prlimit', ['--pid', `${api.pid()}`, `--fsize=${bytes}:`]);
    const start = (id) => api.post('/runs', { id, manifest: manifest(id) });
    const acknowledged = [(await start('first')).body.id];
    allow(statSync(`${api.db}-wal`).size + 300_000);
    const refused = [];
    for (let round = 0; refused.length === 0; round++) {
      for (const reply of await Promise.all([1, 2, 3].map((index) => start(`run-${round}-${index}`)))) {
        if (reply.status === 201) acknowledged.push(reply.body.id);
        else refused.push(reply);
      }
    }
    for (const reply of refused) expect(reply).toMatchObject({ status: 503, body: { code: 'store_full' } });
    expect(await runIds(api)).toEqual(acknowledged.sort());

    allow('unlimited');
    acknowledged.push((await start('last')).body.id);
    await api.kill();
    await api.restart();
    expect(await runIds(api)).toEqual(acknowledged.sort());
    expect(await workspace().relict('doctor', '--db', api.db)).toMatchObject({ code: 0 });
  });
});

describe('a ledger that another program keeps locked', () => {
  it('refuses the write as busy and stores nothing, while reads go on', async () => {
    const api = await server();
    const rival = new Database(api.db).exec('begin immediate');
    const writing = api.post('/runs', { id: 'r', manifest: manifest('p') }).then((reply) => reply);
    expect(await runIds(api)).toEqual([]);
    expect(await writing).toMatchObject({ status: 503, body: { code: 'store_busy' } });
    rival.close();
    expect(await runIds(api)).toEqual([]);
    expect((await api.run(manifest('p'), { id: 'r' })).id).toBe('r');
  });
});

// Root may write anything until it gives that right up.
const AS_A_USER = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override', '--'] : [];

describe('a ledger that cannot be used', () => {
  const DB = '.relict/relict.db';
  const CREATE = ['token', 'create', 'ci', '--role', 'reader', '--json'];

  async function used() {
    const space = workspace();
    expect((await space.relict(...CREATE)).code).toBe(0);
    return space;
  }

  it.skipIf(lacks(...AS_A_USER.slice(0, 1))).each([DB, '.relict'])('is refused when %s is read-only', async (path) => {
    const space = await used();
    const bytes = readFileSync(space.at(DB));
    chmodSync(space.at(path), 0o500);
    const [program, ...args] = [...AS_A_USER, process.execPath, BIN, ...CREATE];
    const { status, stdout } = spawnSync(program, args, { cwd: space.dir, env: cleanEnv(), encoding: 'utf8' });
    chmodSync(space.at(path), 0o700);
    expect({ status, code: JSON.parse(stdout).code }).toEqual({ status: 1, code: 'store_read_only' });
    expect(readFileSync(space.at(DB)).equals(bytes)).toBe(true);
  });

  it.each([
    ['store_too_new', (space) => tamper(space.at(DB), 'pragma user_version = 999')],
    ['store_corrupt', (space) => space.write(DB, readFileSync(space.at(DB)).subarray(0, 6000))],
  ])('stops the server and the commands with %s, and the doctor says why', async (code, damage) => {
    const space = await used();
    await damage(space);
    for (const command of [CREATE, ['serve', '--port', '0', '--json'], ['backup', 'copy.db', '--json']]) {
      const { code: exit, out } = await space.relict(...command);
      expect({ exit, code: JSON.parse(out).code }).toEqual({ exit: 1, code });
    }
    expect(await space.relict('doctor')).toMatchObject({ code: 1, out: expect.stringContaining(code) });
  });
});
