import { runAgent } from './run.ts';

void runAgent(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
});
