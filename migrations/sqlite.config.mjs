// npx drizzle-kit generate --config migrations/sqlite.config.mjs --name WHAT_CHANGED
export default { dialect: 'sqlite', schema: 'src/store/schema.ts', out: 'migrations/sqlite' };
