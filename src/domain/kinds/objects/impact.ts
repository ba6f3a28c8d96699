// Works out what a change of `objects` does. The model of the nodes gives the effect on the nodes, and each kind's
// declaration gives the rest. Where the hub does not know the cluster's values, it assumes the worst that the kind can
// do.

import type { KubeObject } from '../../cluster/document.ts';
import { type Path, sameJson, valueAt } from '../../json/value.ts';
import { disruptsNodes, worstEffect } from '../../model/constants.ts';
import type { ImpactReason } from '../../model/verdict.ts';
import { EFFECT_ANNOTATION, isOwned, OWNED_ANNOTATION } from '../handling.ts';
import { type ImpactInput, type KindImpact, reason } from '../kind.ts';
import {
  changedFields,
  indexed,
  isWritten,
  type ObjectChange,
  objectChanges,
  objectsAfter,
} from './cluster-objects.ts';
import { type Consequence, liesInField, type ObjectKind } from './declaration.ts';
import { declarationOf, pathOf } from './known/index.ts';
import { hostConsequences } from './on-hosts.ts';
import { nodesImpact } from './on-nodes.ts';
import { disruptiveFields, statedEffect } from './render.ts';

/** Looks the changed paths up in the kind's `effects`. */
function byField({ effects = {} }: ObjectKind, paths: readonly Path[]): Consequence[] {
  const fields = Object.keys(effects).sort((a, b) => b.length - a.length);
  return [...new Set(paths.flatMap((path) => effects[fields.find((field) => liesInField(path, field)) ?? ''] ?? []))];
}

/** Assumes the worst for values that the hub cannot see. `paths` are the fields that hold them, if those are known. */
function atWorst(kind: ObjectKind, object: KubeObject, paths: Path[] | undefined, cause: string): Consequence[] {
  const fields = disruptiveFields(object);
  if (fields.length === 0 || (paths && !paths.some((path) => fields.some((field) => liesInField(path, field)))))
    return [];
  const effect = kind.onNodes?.atWorst ?? 'nodes-reboot';
  const lost = kind.onNodes?.destroys;
  const message = `${cause}, so nodes may ${effect === 'nodes-drain' ? 'drain' : 'drain and reboot'}. ${lost ?? ''}`;
  return [{ effect, destroys: Boolean(lost), message: message.trim() }];
}

function removalConsequences(
  { identity, object, previous, fate, hasUnknownValues }: ObjectChange,
  { live }: ImpactInput,
): Consequence[] {
  if (fate === 'stays')
    return [{ effect: 'none', message: 'The agent has no record of creating or changing it, so it stays as it is.' }];
  const kind = declarationOf(object);
  const paths = previous && changedFields(previous, undefined);
  if (fate === 'restored') {
    const message = 'It was there before fleetconf, so it stays and gets its earlier values back.';
    const unseen =
      kind && hasUnknownValues ? atWorst(kind, object, paths, 'The hub does not know its earlier values') : [];
    return [{ effect: 'none', message }, ...(kind ? byField(kind, paths ?? []) : []), ...unseen];
  }
  const isSure = !live || isOwned(object) || live.managedObjects?.[identity]?.origin === 'created';
  const deleted = isSure
    ? 'It is deleted.'
    : 'It is deleted if the agent created it. Otherwise it stays, with any earlier values that the agent knows.';
  const { effect = 'none', message = '', destroys = !kind } = kind?.onDelete ?? {};
  const unseen =
    kind && hasUnknownValues ? atWorst(kind, object, undefined, 'The hub does not know what it holds') : [];
  const ofFields = kind?.singleton ? byField(kind, paths ?? []) : [];
  return [{ effect, destroys, message: `${deleted} ${message}`.trim() }, ...ofFields, ...unseen];
}

/** `from` is the object as the cluster has it now, if the hub knows that. */
function writeConsequences(
  kind: ObjectKind,
  change: ObjectChange,
  { live }: ImpactInput,
  from?: KubeObject,
): Consequence[] {
  const { identity, object, previous, hasUnknownValues } = change;
  const paths = changedFields(previous, object);
  const differing = paths.filter((path) => !from || !sameJson(valueAt(from, path), valueAt(object, path)));
  const [dropped = [], added = []] = [object, previous].map((side) =>
    paths.filter((path) => valueAt(side, path) === undefined),
  );
  const { origin, restores, exists } = live?.managedObjects?.[identity] ?? {};
  const isReported = indexed(live?.nodeInputs ?? []).has(identity);
  // Where a wrong guess would destroy something, assume that the object exists unless the agent says that it does not.
  const mayHaveValues =
    (live && previous && origin !== 'created' && !isReported) || (live && exists !== false && kind.onNodes?.destroys);
  // The agent also undoes what it set for revisions other than the one compared here, which may be in any field.
  const unknown = origin === 'created' || restores ? undefined : paths;
  const unseen = hasUnknownValues ? unknown : mayHaveValues ? added : [];
  const goesBack = restores && !isOwned(object) && !isReported;
  const message = `A field that leaves gets the value that the agent found, which may be the one that it has now. To remove it, set the annotation ${OWNED_ANNOTATION}.`;
  const mayStay = origin === 'found' && !isOwned(object) && dropped.length > 0;
  return [
    ...(previous || from || kind.singleton || kind.effects?.spec ? byField(kind, differing) : []),
    ...[previous ? kind.consequenceOf?.(previous, object) : kind.onCreate?.(object)].flatMap((each) => each ?? []),
    ...atWorst(kind, object, unseen, 'The cluster may have this object with values that the hub does not know'),
    ...(mayStay ? [{ effect: 'none' as const, message }] : []),
    ...(goesBack ? atWorst(kind, object, dropped, 'A field goes back to a value that the hub does not know') : []),
  ];
}

/** Warns where a rollback would destroy something, since a rollout can roll back with nobody there to approve it. */
function rollbackConsequences(
  { identity, object, previous, fate }: ObjectChange,
  { live }: ImpactInput,
): Consequence[] {
  const { destroys, message } = declarationOf(object)?.onDelete ?? {};
  if (!destroys || previous || fate || (live?.managedObjects?.[identity]?.exists && !isOwned(object))) return [];
  return [
    { effect: 'none', message: `A rollback, even an automatic one, deletes it if the agent creates it. ${message}` },
  ];
}

/** The author's annotation decides for an unknown kind, and can only add to what a known kind's declaration says. */
function statedConsequences({ object }: ObjectChange): Consequence[] {
  const effect = statedEffect(object);
  const message = `Its annotation ${EFFECT_ANNOTATION} says so.`;
  if (effect) return effect === 'none' ? [] : [{ effect, message }];
  const unknown = `fleetconf does not know what this kind does, so it counts as a reboot. The annotation ${EFFECT_ANNOTATION} can say otherwise.`;
  return declarationOf(object) ? [] : [{ effect: 'nodes-reboot', message: unknown }];
}

function reasonsOfObject(
  change: ObjectChange,
  changes: readonly ObjectChange[],
  input: ImpactInput,
  from: KubeObject | undefined,
): ImpactReason[] {
  const kind = declarationOf(change.object);
  const own = change.fate
    ? removalConsequences(change, input)
    : kind
      ? writeConsequences(kind, change, input, from)
      : [];
  const all = [
    ...own,
    ...hostConsequences(change, changes, input.live),
    ...(isWritten(change) ? statedConsequences(change) : []),
    ...rollbackConsequences(change, input),
  ];
  return all.map(({ effect, message, destroys }, i) => ({
    ...reason(effect, pathOf(change.object), message, !destroys),
    ...(i === 0 && change.fate && { fate: change.fate }),
  }));
}

export function objectsImpact(input: ImpactInput): KindImpact {
  const { before, after, live } = input;
  const isUnmanaged = !before?.document.objects && !after.document.objects && !after.restore?.handling;
  if (isUnmanaged || after.document.mode === 'observe') return { reasons: [] };
  const changes = objectChanges(before, after, live);
  const touched = changes.filter((change) => change.fate || isWritten(change));
  if (touched.length === 0) return { reasons: [] };

  const present = objectsAfter(changes, 0, live?.nodeInputs);
  const onNodes = nodesImpact(changes, input);
  const own = touched.flatMap((change) => reasonsOfObject(change, changes, input, present.get(change.identity)));
  // A disruption that the model of the nodes cannot see may reach the same pools.
  const unseen = worstEffect(own.map(({ effect }) => effect).filter(disruptsNodes));
  const onPools = onNodes.onPools?.map(({ pool, effect }) => ({ pool, effect: worstEffect([effect, unseen]) }));
  return { reasons: [...own, ...onNodes.reasons], onPools };
}
