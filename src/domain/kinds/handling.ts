// A bundle says how each of its `objects` is written, removed and seen to settle, so the agent need not know their kinds.

import { hash } from 'node:crypto';
import type { KubeObject, ManagedPart } from '../cluster/document.ts';
import { groupKindOf, identityOf, namespacedName } from '../cluster/object-list.ts';
import { isShared, memoised } from '../json/shared.ts';
import { sortedKeys, textAt } from '../json/value.ts';
import type { Handling } from '../model/objects.ts';

/** The parts of a document that a bundle can list. */
export const MANAGED_PARTS = [
  'network',
  'operatorNetwork',
  'infrastructure',
  'cloudConfig',
  'machineSets',
  'proxy',
  'trustBundle',
] satisfies ManagedPart[] as ManagedPart[];

export const EFFECT_ANNOTATION = 'fleetconf/effect';
export const OWNED_ANNOTATION = 'fleetconf/owned';
/** Marks a pool that the agent has paused. */
export const PAUSE_ANNOTATION = 'fleetconf/paused-since';

export const isOwnAnnotation = (key: string): boolean => key.startsWith('fleetconf/');

/** JSON with sorted keys, so that equal objects have equal text. */
export const canonicalJson = memoised((object: KubeObject): string => JSON.stringify(sortedKeys(object)));

/** The agent reports the start of this for each object that the cluster holds as the bundle has it. */
export const objectDigest = memoised((object: KubeObject): string => hash('sha256', canonicalJson(object)));

/** An owned object is deleted when it leaves the document, even if the agent did not create it. */
export const isOwned = (object: unknown): boolean =>
  textAt(object, 'metadata', 'annotations', OWNED_ANNOTATION) === 'true';

/** If several handlings name an object, the first one counts. */
const byIdentity = memoised(
  (handling: readonly Handling[]) =>
    new Map(handling.toReversed().flatMap((each) => each.names.map((name) => [`${each.kind}/${name}`, each]))),
);

/** Undefined for an object that the agent has a rule of its own for. */
export function handlingFor(handling: readonly Handling[] | undefined, object: KubeObject): Handling | undefined {
  if (!handling) return undefined;
  if (isShared(handling)) return byIdentity(handling).get(identityOf(object));
  const [kind, name] = [groupKindOf(object), namespacedName(object)];
  return handling.find((each) => each.kind === kind && each.names.includes(name));
}

/** Whether the object comes from `objects`, and so is created and deleted with its entry there. */
export function isListed(handling: readonly Handling[] | undefined, object: KubeObject): boolean {
  const found = handlingFor(handling, object);
  return found !== undefined && !found.existing;
}
