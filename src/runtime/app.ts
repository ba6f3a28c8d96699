import type { Hono } from 'hono';
import { createApi, openApiDocument } from '../api/app.ts';
import type { HubEnv } from '../hub/core/hub.ts';
import { createUi } from '../ui/app.ts';
import { type AssetName, loadAssets } from '../ui/assets.ts';

/** Joins the API and the web page into the app that both runtimes serve. */
export function createApp(readAsset: (name: AssetName) => string): Hono<HubEnv> {
  return createApi().route('/', createUi(openApiDocument, loadAssets(readAsset)));
}
