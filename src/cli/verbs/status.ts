import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import { PAGE_MAX_ITEMS } from '../../core/limits.js';
import { Problem } from '../../core/problem.js';
import { printJson } from '../output.js';
import {
  namedPipeline,
  noRuns,
  runOf,
  type Scope,
  type ScopeOptions,
  scopeOptions,
  withLedger,
} from '../project/scope.js';
import { renderStatus, type Status } from '../render/status.js';
import { lines, paragraphs } from '../render/words.js';
import { duration, whole } from '../values.js';
import type { Host } from '../verb.js';

interface Options extends ScopeOptions {
  all?: boolean;
  watch?: boolean;
  interval: number;
  limit: number;
}

const CLEAR_SCREEN = '\u001b[H\u001b[2J';

const HELP = `
Shows the manifest's pipeline, or every pipeline where there is no manifest. It reads only the ledger: "relict plan"
looks at the files. With --watch and --json it prints one line for each change.

Examples:
  relict status
  relict status --all --watch`;

export function define(command: Command, host: Host): void {
  scopeOptions(command)
    .addOption(new Option('--all', 'show every pipeline').conflicts(['pipeline', 'run']))
    .option('--limit <count>', 'how many runs and concerns to list', whole(1, PAGE_MAX_ITEMS), 10)
    .option('--watch', 'show each change, until interrupted')
    .option('--interval <time>', 'with --watch: how often to ask, in seconds or as 5m', duration(0.01), 2)
    .addHelpText('after', HELP)
    .action(async (options: Options) => {
      // Opened anew each time, so that a watch notices a ledger that appears or is restored meanwhile.
      const read = () => withLedger(host, { ...options, readOnly: true }, (scope) => statusOf(scope, options));
      let shown: Status | Problem = await read();
      show(shown, options);
      let watching = options.watch;
      process.stdout.once('error', () => {
        watching = false;
      });
      while (watching) {
        await sleep(options.interval * 1000);
        const now = await read().catch(asNews);
        if (JSON.stringify(now) !== JSON.stringify(shown)) show(now, options);
        shown = now;
      }
    });
}

/** A watch outlives an outage, and never leaves old good news on the screen meanwhile. */
function asNews(error: unknown): Problem {
  if (error instanceof Problem) return error;
  throw error;
}

async function statusOf(scope: Scope, options: Options): Promise<Status> {
  const { client } = scope;
  const pipeline = await namedPipeline(scope);
  const query = { pipeline, limit: options.limit };
  const runs = options.run === undefined ? (await client.call('listRuns', { query })).items : [await runOf(scope)];
  const [latest] = runs;
  if (!latest && options.pipeline !== undefined && !options.watch) throw await noRuns(scope, options.pipeline);
  const single = latest && runs.every((run) => run.pipeline === latest.pipeline);
  const [{ items, total }, summary, attempts] = await Promise.all([
    client.call('listConcerns', { query }),
    client.call('getSummary', { query: { pipeline } }),
    single ? client.call('listAttempts', { params: { run: latest.id }, query: { open: true } }) : { items: [] },
  ]);
  return { pipeline, attention: { items, total }, runs, attempts: attempts.items, summary };
}

function show(status: Status | Problem, { json, watch }: Options): void {
  if (json) {
    printJson(status);
    return;
  }
  const text = status instanceof Problem ? paragraphs(lines(status.message, 'Still trying.')) : renderStatus(status);
  const heading = `${process.stdout.isTTY ? CLEAR_SCREEN : ''}As of ${new Date().toISOString()}\n\n`;
  process.stdout.write(watch ? `${heading}${text}\n` : text);
}
