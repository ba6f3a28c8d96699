import type { Hono } from 'hono';
import { createApi, openApiDocument } from '../api/app.ts';
import type { HubEnv } from '../hub/hub.ts';
import { createUi } from '../ui/app.ts';

/** The same app on both runtimes. */
export function createApp(): Hono<HubEnv> {
  return createApi().route('/', createUi(openApiDocument));
}
