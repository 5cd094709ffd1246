import { readFileSync, writeFileSync } from 'node:fs';

const totals = {};
for (const row of readFileSync('out/orders.csv', 'utf8').trim().split('\n').slice(1)) {
  const [, region, cents] = row.split(',');
  totals[region] = (totals[region] ?? 0) + Number(cents);
}
writeFileSync('out/totals.json', `${JSON.stringify(totals, null, 2)}\n`);
