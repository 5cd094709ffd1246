// The least that a durable write can cost: bare Fastify, one SQLite insert for each request, and group commit.
import Database from 'better-sqlite3';
import { fastify } from 'fastify';

const db = new Database(process.argv[2]);
db.pragma('journal_mode = WAL');
db.pragma('synchronous = FULL');
db.exec('create table intents (id integer primary key, body text not null)');
const insert = db.prepare('insert into intents (body) values (?)');
const insertAll = db.transaction((batch) => {
  for (const { body } of batch) insert.run(JSON.stringify(body));
});

let waiting = [];
function flush() {
  const batch = waiting;
  waiting = [];
  insertAll(batch);
  for (const { resolve } of batch) resolve({ decision: 'proceed' });
}

const app = fastify();
app.post(
  '/intents',
  ({ body }) => new Promise((resolve) => waiting.push({ body, resolve }) === 1 && setImmediate(flush)),
);
console.log(JSON.stringify({ url: await app.listen({ host: '127.0.0.1', port: 0 }) }));
