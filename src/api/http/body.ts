import type { Context } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { z } from 'zod';
import { checkFields } from '../../domain/fleet/fields.ts';
import { ownFields, type ResourceKind } from '../../domain/fleet/replies.ts';
import { fleetFinding } from '../../domain/fleet/rules.ts';
import { valueAt } from '../../domain/json.ts';
import { MAX_BODY_BYTES } from '../../domain/limits.ts';
import { parseBody } from '../../domain/text/parse.ts';
import { quote } from '../../domain/wording.ts';
import { HubError, refused } from '../../hub/error.ts';

export interface Body<Content> {
  /** For the OpenAPI document. */
  schema: z.ZodType;
  optional?: boolean;
  mediaTypes?: string[];
  /** `name` is the one in the path. */
  read(text: string, name: unknown): Content;
}

function tooLarge(): never {
  throw new HubError('too-large', `The body is over the limit of 3 MiB (${MAX_BODY_BYTES} bytes)`);
}

const limitStream = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge });
// A byte-order mark stays, since it is part of a bare cloud.conf.
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export async function readText(c: Context): Promise<string> {
  // The middleware makes a web stream of every body, which costs more than the rest of a small write.
  const length = c.req.header('content-length');
  if (Number(length) > MAX_BODY_BYTES) tooLarge();
  try {
    if (length === undefined) await limitStream(c, async () => {});
    return utf8.decode(await c.req.arrayBuffer());
  } catch (error) {
    if (error instanceof HubError) throw error;
    throw new HubError('bad-request', 'The body is not complete UTF-8 text. Save the file as UTF-8');
  }
}

export function checked<Content>(schema: z.ZodType<Content>, value: unknown): Content {
  const result = checkFields(schema, value);
  if ('errors' in result) throw refused('The request', result.errors);
  return result.value;
}

export function fieldsBody<Content>(schema: z.ZodType<Content>): Body<Content> {
  return { schema, read: (text) => checked(schema, parseBody(text)) };
}

export function optionalFieldsBody<Content>(schema: z.ZodType<Content>): Body<Content> {
  return { schema, optional: true, read: (text) => checked(schema, text.trim() ? parseBody(text) : {}) };
}

/** A name in the body must be the path's, or a reply sent to the wrong URL would overwrite another resource. */
export function readResource(kind: ResourceKind, text: string, name: unknown): unknown {
  const body = parseBody(text);
  const written = valueAt(body, ['name']) ?? name;
  if (written === name) return ownFields(body, kind);
  const message = `The body names ${quote(written)} and the URL ${quote(name)}. Make them the same, or remove this field`;
  throw refused('The request', [fleetFinding('request-field', 'name', message)]);
}

export function resourceBody<Content>(kind: ResourceKind, schema: z.ZodType<Content>): Body<Content> {
  return { schema, read: (text, name) => checked(schema, readResource(kind, text, name)) };
}
