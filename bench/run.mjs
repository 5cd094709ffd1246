// npm run bench [-- NAME...]: measures the built product, each ratio against its baseline in the same run.
import { cpus } from 'node:os';
import { hugeFileBench, idleRunBench } from './command.mjs';
import { footprintBench, historyBench } from './history.mjs';
import { intentsBench } from './intents.mjs';
import { heartbeatBench, millionBench, plansBench } from './plans.mjs';
import { scanBench } from './scan.mjs';

const BENCHES = {
  scan: scanBench,
  intents: intentsBench,
  plans: plansBench,
  heartbeat: heartbeatBench,
  history: historyBench,
  run: idleRunBench,
  footprint: footprintBench,
  huge: hugeFileBench,
  million: millionBench,
};

const amount = (value, unit) =>
  `${Number(value.toPrecision(3)).toLocaleString('en')}${unit === '/s' ? '' : ' '}${unit}`;

function line({ name, baseline, ours, theirs, unit, ratio, bar, goal, limit }) {
  if (baseline === undefined) {
    const verdict =
      limit === undefined ? '' : ` (limit ${limit.toLocaleString('en')}: ${ours <= limit ? 'met' : 'MISSED'})`;
    return `${name}: ${amount(ours, unit)}${verdict}`;
  }
  const meets = (target) => (unit === '/s' ? ratio >= target : ratio <= target);
  const verdict = meets(goal) ? 'goal met' : meets(bar) ? 'bar met' : 'MISSED';
  return `${name}: ${ratio.toFixed(2)}× (bar ${bar}, goal ${goal}: ${verdict})\n    ${amount(ours, unit)} against ${amount(theirs, unit)} for ${baseline}`;
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHES);
const unknown = chosen.find((name) => !Object.hasOwn(BENCHES, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHES).join(', ')}.`);
  process.exit(2);
}
console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of chosen) for (const row of await BENCHES[name]()) console.log(line(row));
