// Reads and checks the parts of a request: its token, its parameters and its body.
import { unescape as percentDecoded } from 'node:querystring';
import type { Context } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { z } from 'zod';
import { BREAK_GLASS_HEADER, holdReason } from '../contract/index.ts';
import { ownFields, type ResourceKind } from '../contract/own-fields.ts';
import type { Precondition } from '../domain/changes/change.ts';
import { quote, suggestion } from '../domain/findings/wording.ts';
import { MAX_BODY_BYTES, valueAt } from '../domain/json/value.ts';
import { checkFields } from '../domain/requests/fields.ts';
import { parseBody } from '../domain/text/parse.ts';
import { authorise, type Caller } from '../hub/access/caller.ts';
import { HubError, refused, refusedField } from '../hub/core/error.ts';
import type { HubEnv } from '../hub/core/hub.ts';

export function bearerOf(authorization = ''): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1];
}

/** Returns an admin's reason for bypassing approvals and freezes, if the request gives one. */
export function breakGlassReason(c: Context, caller: Caller): string | undefined {
  const header = c.req.header(BREAK_GLASS_HEADER);
  if (header === undefined) return undefined;
  authorise(caller, 'breakGlass');
  const { data: reason } = holdReason.safeParse(percentDecoded(header));
  if (reason) return reason;
  throw new HubError('bad-request', 'Breaking the glass takes a reason: one line of up to 500 characters');
}

export function preconditionOf(c: Context): Precondition {
  return { ifMatch: c.req.header('if-match'), ifNoneMatch: c.req.header('if-none-match') };
}

export function parseParameters(schema: z.ZodObject, given: object): Record<string, unknown> {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, code, message }) =>
    code === 'custom'
      ? `${String(path[0])}: ${message}`
      : `${String(path[0])} takes ${message.replace(/^Too big: expected string to have <=/, 'at most ')}`,
  );
  throw new HubError('bad-request', `The parameter ${[...new Set(faults)].join('; ')}`);
}

/** An empty parameter counts as absent, except that a bare `?dryRun` counts as true, so that it never writes. */
export function queryOf(c: Context, known: readonly string[], ignoreUnknown = false): Record<string, string> {
  const query: Record<string, string> = {};
  for (const [key, [value, second]] of Object.entries(c.req.queries())) {
    if (!known.includes(key)) {
      if (ignoreUnknown || (value === '' && ['selector', 'limit', 'cursor'].includes(key))) continue;
      const hint = known.length > 0 ? suggestion(key, known, String) : 'It takes none';
      throw new HubError('bad-request', `This route has no parameter ${quote(key)}. ${hint}`);
    }
    if (second !== undefined) throw new HubError('bad-request', `The parameter ${key} is given twice`);
    if (value || key === 'dryRun') query[key] = value || 'true';
  }
  return query;
}

export function bodyTooLarge(): HubError {
  return new HubError('too-large', `The body is over the limit of 3 MiB (${MAX_BODY_BYTES} bytes)`);
}

function tooLarge(): never {
  throw bodyTooLarge();
}

const limitStream = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge });
// A byte-order mark stays, since it is part of a bare cloud.conf.
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

async function receiveStream(c: Context): Promise<ArrayBuffer> {
  await limitStream(c, async () => {});
  return await c.req.arrayBuffer();
}

export async function readText(c: Context<HubEnv>): Promise<string> {
  if (Number(c.req.header('content-length')) > MAX_BODY_BYTES) tooLarge();
  try {
    return utf8.decode(await (c.env.receive?.() ?? receiveStream(c)));
  } catch (error) {
    if (error instanceof HubError) throw error;
    throw new HubError('bad-request', 'The body is not complete UTF-8 text. Save the file as UTF-8');
  }
}

/** Returns the value as the schema parses it, or refuses the request with findings. */
export function checked<Content>(schema: z.ZodType<Content>, value: unknown): Content {
  const result = checkFields(schema, value);
  if ('errors' in result) throw refused('The request', result.errors);
  return result.value;
}

/** A name in the body must be the path's, or a reply sent to the wrong URL would overwrite another resource. */
export function readResource(kind: ResourceKind, text: string, name: unknown): unknown {
  const body = parseBody(text);
  const written = valueAt(body, ['name']) ?? name;
  if (written === name) return ownFields(body, kind);
  const message = `The body names ${quote(written)} and the URL ${quote(name)}. Make them the same, or remove this field`;
  throw refusedField('name', message);
}
