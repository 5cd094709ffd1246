// Writes a report, publishes it and announces it once. Start it again after any crash: it does only what is left.
//
//   relict serve &
//   node report.ts http://127.0.0.1:8080/hook     (Node 24; before that, through tsx or tsc)
import { writeFile } from 'node:fs/promises';
import { Hold, type Manifest, openRun, RelictClient } from 'relict/client';

const ROWS = 100;
const [hook = 'http://127.0.0.1:8080/hook'] = process.argv.slice(2);

const manifest: Manifest = {
  pipeline: 'report',
  destinations: { site: './site' },
  stages: [
    {
      name: 'write',
      // Relict cannot see a function's source. Change the recipe when the result should change.
      recipe: { version: 1, rows: ROWS },
      outputs: [
        { path: 'out/report.csv', checks: [{ property: 'rows', expected: ROWS }], deliver: [{ destination: 'site' }] },
      ],
    },
    { name: 'announce', needs: ['write'], effect: { kind: 'message' } },
  ],
};

const client = new RelictClient({
  url: process.env.RELICT_URL ?? 'http://127.0.0.1:7420',
  token: process.env.RELICT_TOKEN,
});

try {
  const run = await openRun(client, manifest);

  const wrote = await run.stage('write', async ({ signal }) => {
    const rows = Array.from({ length: ROWS }, (_, id) => `${id},${id * id}\n`);
    await writeFile('out/report.csv', ['id,square\n', ...rows], { signal });
  });
  console.log(wrote ? 'Wrote the report.' : 'Kept the report.');

  const message = await run.effect(
    'announce',
    async ({ providerKey, signal, notDelivered }) => {
      const headers = { 'Idempotency-Key': providerKey };
      const reply = await fetch(hook, { method: 'POST', headers, body: 'The report is ready.', signal });
      // Only a clear refusal shows that nothing was sent. Any other error leaves the outcome unknown.
      if (reply.status === 429) throw notDelivered('The hook refused it: too many requests.');
      if (!reply.ok) throw new Error(`The hook answered ${reply.status}.`);
      return { id: await reply.text() };
    },
    { timeoutSeconds: 10 },
  );

  const release = await run.commit();
  console.log(`Released ${release.artifacts.length} file, announced as ${message?.id}.`);
} catch (error) {
  if (!(error instanceof Hold)) throw error;
  console.error(error.message);
  process.exitCode = 4;
} finally {
  await client.close();
}
