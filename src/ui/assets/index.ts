// Held in modules, since a Worker has no files.
import { createHash } from 'node:crypto';
import { ownValue } from '../../domain/json.ts';
import { HubError } from '../../hub/error.ts';
import type { UiContext } from '../context.ts';
import { BASE_STYLE } from './base-style.ts';
import { LIVE_SCRIPT } from './live-script.ts';
import { PAGE_STYLE } from './page-style.ts';
import { PART_STYLE } from './part-style.ts';

export const ASSETS = '/ui/assets';

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#3659d9"/><path d="M6.5 7.5h11M6.5 12h7M6.5 16.5h3" stroke="#fff" stroke-width="2.4" stroke-linecap="round"/></svg>`;

function asset(type: string, text: string): { type: string; text: string; version: string } {
  const version = createHash('sha256').update(text).digest('hex').slice(0, 12);
  return { type: `${type}; charset=utf-8`, text, version };
}

const FILES = {
  'style.css': asset('text/css', BASE_STYLE + PART_STYLE + PAGE_STYLE),
  'live.js': asset('text/javascript', LIVE_SCRIPT),
  'icon.svg': asset('image/svg+xml', ICON),
};

export function assetLink(name: keyof typeof FILES): string {
  return `${ASSETS}/${name}?v=${FILES[name].version}`;
}

export function serveAsset(c: UiContext): Response {
  const file = ownValue(FILES, c.req.param('file') ?? '');
  if (!file) throw new HubError('not-found', 'There is no such file');
  // During an upgrade, a page of one hub may ask another for a version that it lacks.
  if (c.req.query('v') === file.version) c.header('cache-control', 'public, max-age=31536000, immutable');
  return c.body(file.text, 200, { 'content-type': file.type });
}
