// A driven hub as a process of its own: HTTP on loopback for requests, and messages for the rest.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { HeldPolls } from '../../../src/hub/core/held-polls.ts';
import { BodyLimiter, createListener } from '../../../src/runtime/listener.ts';
import { DrivenHub } from './driven-hub.ts';

const driven = new DrivenHub();
let listener;
const server = createServer({ keepAliveTimeout: 0 }, (request, response) => listener(request, response));
await once(server.listen(0, '127.0.0.1'), 'listening');

process.on('message', async ({ command, argument }) => {
  try {
    const result = await driven[command](argument);
    if (command === 'connect') listener = createListener(driven.hub, new HeldPolls(), new BodyLimiter());
    process.send({ result });
  } catch (error) {
    process.send({ error: error.stack });
  }
});
process.on('disconnect', () => process.exit());
process.send({ port: server.address().port });
