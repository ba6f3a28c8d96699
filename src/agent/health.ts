import { createServer, type Server } from 'node:http';
import { log } from './log.ts';
import type { Settings } from './settings.ts';

/** Three times the longest pause between passes. */
const STUCK_AFTER_MS = 900_000;

/** Neither probe depends on the hub: a restart would not bring it back. */
export function serveProbes(address: NonNullable<Settings['health']>, lastPassAt: () => number | undefined): Server {
  const started = Date.now();
  return createServer(({ url }, response) => {
    const alive = Date.now() - (lastPassAt() ?? started) < STUCK_AFTER_MS;
    if (url === '/healthz') response.statusCode = alive ? 200 : 503;
    else if (url === '/readyz') response.statusCode = alive && lastPassAt() ? 200 : 503;
    else response.statusCode = 404;
    response.end();
  })
    .on('error', (error) => log('error', `Cannot serve the probes: ${error.message}`))
    .listen(address);
}
