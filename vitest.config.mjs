import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/build.ts'],
    // Tests start real processes. These bound a hang; no test asserts a duration.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
