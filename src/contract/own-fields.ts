import type { z } from 'zod';
import { isObject, omit } from '../domain/json/value.ts';
import { ProfileSpec } from '../domain/model/profiles.ts';
import { adoptedFields, rolledBackFields } from './clusters.ts';
import { PolicySpec, WrittenPolicy } from './policies.ts';
import { WrittenProfile } from './profiles.ts';

const keysBeyond = (reply: z.ZodObject, spec: z.ZodObject): string[] =>
  Object.keys(reply.shape).filter((key) => !(key in spec.shape));

const ADDED_BY_HUB = {
  Cluster: Object.keys({ ...adoptedFields, ...rolledBackFields }),
  Profile: keysBeyond(WrittenProfile, ProfileSpec),
  Policy: keysBeyond(WrittenPolicy, PolicySpec),
  Issuer: ['name', 'revision', 'hasClientSecret', 'hasDeviceClientPublicSecret'],
  Webhook: ['name', 'revision', 'status', 'secret'],
  Pool: ['name', 'status'],
};

export type ResourceKind = keyof typeof ADDED_BY_HUB;

/** Drops the fields that a reply or a manifest adds, so that either can be sent back as it is. */
export function ownFields(body: unknown, kind: ResourceKind): unknown {
  if (!isObject(body)) return body;
  return omit(body, body.kind === kind ? ['kind', ...ADDED_BY_HUB[kind]] : ADDED_BY_HUB[kind]);
}
