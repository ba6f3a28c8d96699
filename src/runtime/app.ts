import type { Hono } from 'hono';
import { createApi } from '../api/app.ts';
import type { HubEnv } from '../hub/hub.ts';

/** The same app on both runtimes. */
export function createApp(): Hono<HubEnv> {
  return createApi();
}
