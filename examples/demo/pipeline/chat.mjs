// Stands in for a chat service: "send" posts a message, and "find" is the probe that looks for it.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';

const key = process.env.RELICT_EFFECT_KEY;
if (process.argv[2] === 'send') appendFileSync('chat.log', `[${key}] The totals are published.\n`);
else if (!existsSync('chat.log') || !readFileSync('chat.log', 'utf8').includes(`[${key}]`)) process.exitCode = 10;
