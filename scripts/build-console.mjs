// Builds dist/console: one page whose script, styles, font and icon all come from the service itself.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { build } from 'esbuild';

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

// Bundled packages are not installed beside the product, so their licences travel with the bundle.
const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const licences = [...new Set(folders)].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
});
writeFileSync(`${OUT}/LICENSES.txt`, licences.join('\n\n'));
