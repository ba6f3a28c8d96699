// A plan's documents: checked when they arrive, stored in *parts*, and turned into changes. A plan that is too large
// for one request sends parts ahead. Such a part is *loose* until a plan takes it, and expires if none does.

import type { z } from 'zod';
import {
  type ClusterFinding,
  type DocumentKind,
  PlanDocument,
  type PlanPart,
  type PlanSettings,
  PolicyRequest,
  PoolSpec,
  ProfileRequest,
} from '../../contract/index.ts';
import { ownFields } from '../../contract/own-fields.ts';
import type { ResourceChange } from '../../domain/changes/change.ts';
import { isObject } from '../../domain/json/value.ts';
import { checkFields } from '../../domain/requests/fields.ts';
import { insertPart, lockLooseParts, readPart } from '../../store/plans.ts';
import type { Db } from '../../store/store.ts';
import type { PackedDocument } from '../../store/tables/changes.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { HubError, notFound, refused } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { batchedPerHub } from '../core/scheduling.ts';
import { newId } from '../core/secret.ts';

const MAX_DOCUMENTS = 20_000;
const MAX_PLAN_MIB = 32;
const MAX_FINDINGS = 1000;
const LOOSE_PART_SECONDS = 3600;

/** The schema of each kind of document. A cluster's can only be checked later, together with its profiles. */
const SPECS: Record<DocumentKind, z.ZodType | undefined> = {
  Cluster: undefined,
  Profile: ProfileRequest,
  Policy: PolicyRequest,
  Pool: PoolSpec,
};

function checkCount(count: number): void {
  if (count > MAX_DOCUMENTS) throw new HubError('too-large', `A plan holds at most ${MAX_DOCUMENTS} documents`);
}

function pack(document: unknown, index: number): PackedDocument | ClusterFinding[] {
  const identity = checkFields(PlanDocument, isObject(document) ? { kind: document.kind, name: document.name } : {});
  if ('errors' in identity)
    return identity.errors.map((each) => ({ ...each, path: `documents[${index}].${each.path}` }));
  const { kind, name } = identity.value;
  const [schema, body] = [SPECS[kind], ownFields(document, kind)];
  const spec = schema ? checkFields(schema, body) : { value: body };
  if ('errors' in spec) return spec.errors.map((each) => ({ ...each, resource: `${kind} ${name}` }));
  return { kind, name, text: JSON.stringify(spec.value) };
}

export function packDocuments(documents: readonly unknown[]): PackedDocument[] {
  checkCount(documents.length);
  const packed: PackedDocument[] = [];
  const errors: ClusterFinding[] = [];
  for (let i = 0; i < documents.length && errors.length < MAX_FINDINGS; i++) {
    const result = pack(documents[i], i);
    if (Array.isArray(result)) errors.push(...result);
    else packed.push(result);
  }
  if (errors.length > 0) throw refused(errors[0]?.resource ?? 'The request', errors);
  return packed;
}

export async function savePart(db: Db, caller: Caller, documents: PackedDocument[]): Promise<PlanPart> {
  const part = { id: newId(), expiresAt: new Date(Date.now() + LOOSE_PART_SECONDS * 1000).toISOString() };
  await insertPart(db, { ...part, planId: null, author: caller.name, tokenId: caller.id, documents });
  return part;
}

/** Takes documents ahead of a plan that would not fit in one request. */
export async function createPlanPart(hub: Hub, caller: Caller, documents: readonly unknown[]): Promise<PlanPart> {
  authorise(caller, 'createPlanPart');
  return savePart(hub.store.db, caller, packDocuments(documents));
}

/** Locks the loose parts for a new plan. Only its sender may use a part, since a plan shows what is in it. */
export async function takeParts(tx: Db, caller: Caller, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  if (new Set(ids).size < ids.length) throw new HubError('bad-request', 'A part is listed twice. Keep one');
  const found = await lockLooseParts(tx, ids, { author: caller.name, tokenId: caller.id });
  const missing = ids.find((id) => !found.some((part) => part.id === id));
  if (missing) throw notFound('unused part from this token with the id', missing);
  if (found.reduce((sum, { bytes }) => sum + bytes, 0) > MAX_PLAN_MIB * 2 ** 20) {
    throw new HubError('too-large', `The parts are over the limit of ${MAX_PLAN_MIB} MiB. Split them among owners`);
  }
}

export async function readParts(
  tx: Db,
  ids: readonly string[],
  more: PackedDocument[] = [],
): Promise<PackedDocument[]> {
  const parts: PackedDocument[][] = [];
  let count = more.length;
  for (const id of ids) {
    const part = await readPart(tx, id);
    count += part.length;
    checkCount(count);
    parts.push(part);
  }
  return [...parts.flat(), ...more];
}

export function changeOf({ kind, name, text }: PackedDocument, { force }: PlanSettings): ResourceChange {
  if (kind !== 'Cluster') return { kind, name, action: 'put', spec: JSON.parse(text) };
  return {
    kind,
    name,
    action: 'put',
    force,
    // This parses on each use, so that only one batch of documents is in memory.
    get document(): unknown {
      return JSON.parse(text);
    },
  };
}

type Work = () => Promise<unknown>;

const enqueue = batchedPerHub((_: Hub, works: Work[]) => Promise.all(works.map((work) => work())), {
  maxSize: 1,
  maxInFlight: 1,
});

/** A hub's heap has room for one plan of the largest size, so work on plans with several parts runs one at a time. */
export function queuedIfLarge<Result>(
  hub: Hub,
  parts: readonly string[],
  work: () => Promise<Result>,
): Promise<Result> {
  return parts.length > 1 ? (enqueue(hub, work) as Promise<Result>) : work();
}
