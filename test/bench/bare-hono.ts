// The ceiling for polls: a 304 with no token, no database and no log.
import { serve } from '@hono/node-server';
import { Hono } from 'hono';

const app = new Hono().get(
  '/v1/clusters/:name/bundle',
  () => new Response(null, { status: 304, headers: { etag: '"1-0"' } }),
);
serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT) });
