import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { lacks } from '../support/tools.js';
import { gate, inBothModes, project, script, until } from './fixture.js';

const COMMIT = 'git -C repo -c user.name=agent -c user.email=agent@example.com commit -q --allow-empty -m change';
const ANSWER = `echo '{"commits": 1}'`;
const schema = { type: 'object', required: ['commits'], properties: { commits: { type: 'integer' } } };

function agent(extract, { env = {}, session = 'echo chat-1 > "$RELICT_SESSION_FILE"', ...summary } = {}) {
  const stages = [
    {
      name: 'fix',
      run: './work.sh',
      outputs: [{ path: 'patch.txt' }],
      summary: {
        schema,
        path: 'summary.json',
        extract: './extract.sh',
        watch: { git: ['repo'], logs: ['chat.log'] },
        ...summary,
      },
    },
    {
      name: 'report',
      run: 'cp summary.json report.json',
      needs: ['fix'],
      inputs: ['summary.json'],
      outputs: [{ path: 'report.json' }],
    },
  ];
  const files = {
    'work.sh': script(session, COMMIT, 'echo done >> chat.log', gate('work'), 'echo patch > patch.txt'),
    'extract.sh': script('echo "$RELICT_SESSION" >> asked.log', ...extract),
  };
  const folder = project(stages, files, env);
  const git = (...args) => execFileSync('git', args, { cwd: folder.dir, encoding: 'utf8' });
  git('init', '-q', 'repo');
  const commits = () => Number(git('-C', 'repo', 'rev-list', '--all', '--count'));
  const expectDone = () => expect([commits(), JSON.parse(folder.read('report.json'))]).toEqual([1, { commits: 1 }]);
  return { ...folder, commits, expectDone };
}

describe.skipIf(lacks('git'))('a stage with a summary', () => {
  it("is asked again with the errors, in the failed answer's own session", async () => {
    const folder = agent([
      `if [ "$RELICT_SESSION" = chat-1 ]; then echo chat-2 > "$RELICT_SESSION_FILE"; echo '{"commits": "one"}'; exit; fi`,
      'cat > prompt.log',
      ANSWER,
    ]);
    await folder.exits(0, 'run');
    expect(folder.lines('asked.log')).toEqual(['chat-1', 'chat-2']);
    expect(folder.read('prompt.log')).toMatch(/could not be used:\n- .*commits/);
    folder.expectDone();
  });

  it.each([
    ['commits again', COMMIT, /added commit/],
    ['sends its message again', 'echo done >> chat.log', /added message chat.log:2/],
    ['edits the output', 'echo more >> patch.txt', /changed file patch.txt/],
  ])('holds when its extractor %s, however valid the answer', async (_, harm, change) => {
    const folder = agent([harm, ANSWER]);
    expect((await folder.exits(4, 'run')).err).toMatch(change);
    await folder.exits(4, 'resume');
    await folder.exits(1, 'extract');
    expect([folder.lines('asked.log').length, folder.exists('summary.json')]).toEqual([1, false]);
  });

  it('prefers the read-only command', async () => {
    const folder = agent([COMMIT, ANSWER], { extract_read_only: ANSWER });
    await folder.exits(0, 'run');
    folder.expectDone();
  });

  it('holds without redoing the work when the tries run out, or no session was recorded', async () => {
    for (const folder of [agent(['echo "{"'], { max_tries: 2 }), agent([ANSWER], { session: 'true' })]) {
      await folder.exits(4, 'run');
      await folder.exits(4, 'resume');
      expect(folder.commits()).toBe(1);
    }
  });

  it('does not ask again an extractor that committed before its runner was killed', async () => {
    const folder = agent([COMMIT, gate('extract'), ANSWER]);
    await folder.killAt('extract');
    expect((await folder.exits(4, 'resume')).err).toMatch(/added commit/);
    expect(folder.commits()).toBe(2);
  });

  it('is not redone when its work ends well after its runner was killed', async () => {
    const folder = agent([ANSWER]);
    const runner = await folder.pauseAt('work');
    runner.kill('SIGKILL');
    await until(() => runner.signalCode);
    runner.open();
    await runner.done;
    await folder.exits(0, 'resume');
    folder.expectDone();
  });

  it('is still asked for when the work of a killed attempt is kept', async () => {
    const run = `echo chat-1 > "$RELICT_SESSION_FILE"; echo work >> work.log; echo {} > out.json; ${gate('work')}`;
    const summary = {
      schema,
      path: 'summary.json',
      extract: `echo ask >> asked.log; ${ANSWER}`,
      watch: { logs: ['work.log'] },
    };
    const outputs = [{ path: 'out.json', checks: [{ property: 'intact' }] }];
    const folder = project([{ name: 'fix', run, outputs, summary }]);
    await folder.killAt('work');
    await folder.exits(0, 'resume');
    expect(JSON.parse(folder.read('summary.json'))).toEqual({ commits: 1 });
    await folder.exits(0, 'run');
    expect([folder.lines('work.log'), folder.lines('asked.log')]).toEqual([['work'], ['ask']]);
  });

  it('is not redone when what it should watch is misnamed', async () => {
    const folder = agent([ANSWER], { watch: { git: ['absent'] } });
    expect((await folder.exits(1, 'run')).err).toMatch(/"absent" cannot be read as a git repository/);
    folder.write('relict.json', folder.read('relict.json').replace('absent', 'repo'));
    await folder.exits(0, 'resume');
    folder.expectDone();
  });

  it('gets its summary from "relict extract", which asks only when it must', async () => {
    const folder = agent([ANSWER]);
    expect((await folder.exits(1, 'extract')).err).toMatch(/No finished work/);
    await folder.crashAt('attempt-finished');
    expect(JSON.parse((await folder.exits(0, 'extract')).out)).toEqual({ commits: 1 });
    folder.remove('summary.json');
    await folder.exits(0, 'extract', 'fix');
    expect([folder.lines('asked.log').length, folder.exists('summary.json')]).toEqual([1, true]);
    await folder.exits(0, 'extract', '--again');
    expect([folder.lines('asked.log'), folder.commits()]).toEqual([['chat-1', 'chat-1'], 1]);
  });

  inBothModes((env) => {
    it.each([
      'command-started',
      'command-ended',
      'extraction-opened',
      'attempt-finished',
      'extractor-ended',
      'summary-verified',
    ])('loses neither work nor summary to a kill at %s', async (point) => {
      const folder = agent([ANSWER], { env: env() });
      expect((await folder.crashAt(point)).code).toBeNull();
      await folder.exits(0, 'resume');
      folder.expectDone();
    });
  });
});
