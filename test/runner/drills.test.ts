import { statSync, utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { CLEAN, inBothModes, PROBED, prices } from './fixture.js';

/** Changes one byte of the formatted list, and hides that as far as a user can. */
function tamper(folder) {
  const { atime, mtime } = statSync(folder.at('data/list.csv'));
  folder.write('data/list.csv', folder.read('data/list.csv').replace('7,EUR', '7,EUX'));
  utimesSync(folder.at('data/list.csv'), atime, mtime);
}

inBothModes((env) => {
  it('D1: redoes only the stage that was killed halfway, and keeps its stump', async () => {
    const folder = prices(env());
    await folder.killAt('fetch');
    const report = await folder.json(0, 'resume');
    expect(folder.state()).toEqual({ ...CLEAN, steps: 'fetch fetch format' });
    expect(report.set_aside.map(({ to }) => folder.lines(to).length)).toEqual([26]);
  });

  it('D2: ships nothing of a stage that exits 0 with too few rows', async () => {
    const folder = prices(env());
    folder.write('cut-short', '');
    expect((await folder.exits(1, 'run')).err).toMatch(/rows 25, expected 40/);
    expect(folder.state()).toEqual({ steps: 'fetch', published: 0, notices: 0 });
    folder.remove('cut-short');
    await folder.exits(0, 'resume');
    expect(folder.state()).toEqual({ ...CLEAN, steps: 'fetch fetch format' });
  });

  it('D3: holds an output that changed without changing its size or time', async () => {
    const folder = prices(env());
    await folder.exits(0, 'run');
    tamper(folder);
    expect((await folder.json(4, 'run')).held.map(({ stage }) => stage)).toEqual(['format']);
    expect(folder.read('data/list.csv')).toContain('EUX');
    expect(folder.read('shop/list.csv')).not.toContain('EUX');
    expect(folder.state()).toEqual(CLEAN);
  });

  it('D4: does nothing when only times have changed', async () => {
    const folder = prices(env());
    await folder.exits(0, 'run');
    const later = new Date(Date.now() + 60_000);
    for (const path of ['currency.txt', 'fetch.sh', 'data/prices.csv']) utimesSync(folder.at(path), later, later);
    expect(await folder.json(0, 'run')).toMatchObject({ ran: [], sent: [], committed: true });
    expect(folder.state()).toEqual(CLEAN);
  });

  it('D5: rebuilds lost records from the files and a probe', async () => {
    const folder = prices({}, PROBED);
    await folder.exits(0, 'run');
    // A server that never saw the first run knows as little as a new ledger.
    folder.remove('.relict');
    Object.assign(folder.env, env());
    await folder.exits(0, 'run');
    expect(folder.state()).toEqual(CLEAN);
  });

  it('D6: holds a notice that may have been sent, until a person says so', async () => {
    const folder = prices(env());
    await folder.killAt('sent');
    expect((await folder.exits(4, 'resume')).out).toContain('relict resolve notify');
    await folder.exits(0, 'resolve', 'notify', '--delivered');
    await folder.exits(0, 'resume');
    expect(folder.state()).toEqual(CLEAN);
  });

  it.each(['sent', 'unsent'])('D6: lets a probe settle a notice that was %s at the crash', async (moment) => {
    const folder = prices(env(), PROBED);
    await folder.killAt(moment);
    await folder.exits(0, 'resume');
    expect(folder.state()).toEqual(CLEAN);
  });

  it('D7: publishes and announces a correction that was accepted', async () => {
    const folder = prices(env());
    await folder.exits(0, 'run');
    tamper(folder);
    await folder.exits(0, 'accept', 'data/list.csv');
    await folder.exits(0, 'run');
    expect(folder.read('shop/list.csv')).toContain('EUX');
    expect(folder.state()).toEqual({ ...CLEAN, notices: 2 });
  });

  it('D8: turns a second copy away without disturbing the first', async () => {
    const folder = prices(env());
    const first = await folder.pauseAt('fetch');
    await folder.exits(5, 'run');
    await folder.exits(5, 'run', '--new');
    first.open();
    expect((await first.done).code).toBe(0);
    expect(folder.state()).toEqual(CLEAN);
  });

  it('D9: sends again only what went missing at the destination', async () => {
    const folder = prices(env());
    await folder.exits(0, 'run');
    folder.remove('shop');
    expect(await folder.json(0, 'run')).toMatchObject({ ran: [], sent: [{ key: 'list.csv', via: 'upload' }] });
    expect(folder.state()).toEqual(CLEAN);
  });
});
