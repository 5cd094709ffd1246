// Builds dist/console: one page whose script, styles, font and icon all come from the service itself.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { build } from 'esbuild';
import { writeLicences } from './licences.mjs';

const OUT = 'dist/console';

const { metafile } = await build({
  entryPoints: {
    console: 'src/console/main.tsx',
    styles: 'src/console/styles/index.css',
    icon: 'src/console/icon.svg',
  },
  outdir: OUT,
  entryNames: '[name]-[hash]',
  loader: { '.svg': 'copy', '.woff2': 'file' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  metafile: true,
  logLevel: 'warning',
});

const built = (extension) => basename(Object.keys(metafile.outputs).find((path) => extname(path) === extension));
const page = readFileSync('src/console/index.html', 'utf8').replace(/BUILT(\.\w+)/g, (_, extension) =>
  built(extension),
);
writeFileSync(`${OUT}/index.html`, page);

writeLicences(`${OUT}/LICENSES.txt`, metafile);
