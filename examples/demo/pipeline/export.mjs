import { writeFileSync } from 'node:fs';

const regions = ['north', 'south', 'east', 'west'];
const rows = Array.from({ length: 1000 }, (_, id) => `${id},${regions[id % regions.length]},${100 + (id % 37)}\n`);
writeFileSync('out/orders.csv', `id,region,cents\n${rows.join('')}`);
