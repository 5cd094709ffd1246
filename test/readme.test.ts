import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, it } from 'vitest';
import { workspace } from './support/workspace.js';

const block = (language) => new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(readFileSync('README.md', 'utf8'))[1];
const table = (region, rows) => `id,region\n${Array.from({ length: rows }, (_, n) => `${n + 1},${region}\n`).join('')}`;

it("prints the README's transcript, and then does what it says", async () => {
  const folder = workspace({
    'relict.yaml': block('yaml'),
    'export.sh': '#!/bin/sh\necho id,region\nseq 1000 | sed "s/$/,$1/"\n',
  });
  folder.write('out/east.csv', table('east', 1000));
  folder.write('out/north.csv', table('north', 600));
  expect(`$ relict plan\n${(await folder.relict('plan')).out}`).toBe(block('console'));
  expect((await folder.relict('run')).code).toBe(0);
  for (const region of ['east', 'north', 'west'])
    expect(folder.read(`site/out/${region}.csv`)).toBe(table(region, 1000));
});

it('links only to pages and headings that exist', () => {
  const anchorsIn = (page) =>
    [...readFileSync(page, 'utf8').matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = globSync(['README.md', 'docs/*.md']).flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor && !anchorsIn(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});
