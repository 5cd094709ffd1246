// npx drizzle-kit generate --config migrations/postgres.config.mjs --name WHAT_CHANGED
export default { dialect: 'postgresql', schema: 'src/store/postgres/schema.ts', out: 'migrations/postgres' };
