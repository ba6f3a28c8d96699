// What a change of `objects` does. A kind's declaration tells what happens beside the nodes, and the model of the nodes
// tells the rest. Whatever neither of them can tell counts as the worst that the kind can do.
import type { KubeObject } from '../../cluster/document.ts';
import { someOf } from '../../findings/wording.ts';
import { changedPaths } from '../../json/changes.ts';
import { omit, type Path, sameJson, textAt, valueAt } from '../../json/value.ts';
import { EFFECTS, type Effect, worstEffect } from '../../model/constants.ts';
import type { ImpactReason } from '../../model/verdict.ts';
import { type NodeChange, nodeChanges, nodeConfigs } from '../../nodes/config.ts';
import type { DisruptionPolicy } from '../../nodes/policy.ts';
import { EFFECT_ANNOTATION, isOwned } from '../handling.ts';
import type { ImpactInput, KindImpact } from '../kind.ts';
import { reason } from '../reasons.ts';
import {
  indexed,
  nodeEntriesIn,
  type ObjectChange,
  objectChanges,
  objectsAfter,
  policyIn,
  poolsIn,
} from './cluster-objects.ts';
import type { Consequence, ObjectKind } from './declaration.ts';
import { declarationOf, pathOf } from './known/index.ts';
import { liesIn } from './paths.ts';
import { disruptiveFields, nodeContextOf, reachesNodes, statedEffect } from './render.ts';

/** Its header and fleetconf's own annotations mean nothing to the cluster. */
function changedFields(before: KubeObject | undefined, after: KubeObject | undefined): Path[] {
  const content = (object: KubeObject | undefined): unknown => omit(object ?? {}, ['apiVersion', 'kind']);
  const isInert = ([section, field, key]: Path): boolean =>
    section === 'metadata' && (field === 'name' || field === 'namespace' || String(key).startsWith('fleetconf/'));
  return changedPaths(content(before), content(after)).filter((path) => !isInert(path));
}

function byField({ effects = {} }: ObjectKind, paths: readonly Path[]): Consequence[] {
  const fields = Object.keys(effects).sort((a, b) => b.length - a.length);
  return [...new Set(paths.flatMap((path) => effects[fields.find((field) => liesIn(path, field)) ?? ''] ?? []))];
}

/** For values that the hub cannot see. `paths` are the fields that hold them, where those are known. */
function atWorst(kind: ObjectKind, object: KubeObject, paths: Path[] | undefined, cause: string): Consequence[] {
  const fields = disruptiveFields(object);
  if (fields.length === 0 || (paths && !paths.some((path) => fields.some((field) => liesIn(path, field))))) return [];
  const effect = kind.onNodes?.atWorst ?? 'nodes-reboot';
  return [{ effect, message: `${cause}, so nodes may ${effect === 'nodes-drain' ? 'drain' : 'drain and reboot'}.` }];
}

function ofLeaving(
  { identity, object, previous, fate, isUnforeseen }: ObjectChange,
  { live }: ImpactInput,
): Consequence[] {
  if (fate === 'stays')
    return [{ effect: 'none', message: 'It was there before fleetconf, with these values, and stays as it is.' }];
  const kind = declarationOf(object);
  const paths = previous && changedFields(previous, undefined);
  if (fate === 'restored') {
    const message = 'It was there before fleetconf, so it stays and gets its earlier values back.';
    const unseen = kind && isUnforeseen ? atWorst(kind, object, paths, 'The hub does not know its earlier values') : [];
    return [{ effect: 'none', message }, ...(kind ? byField(kind, paths ?? []) : []), ...unseen];
  }
  const isSure = !live || isOwned(object) || live.managedObjects?.[identity]?.origin === 'created';
  const deleted = isSure
    ? 'It is deleted.'
    : 'It is deleted if the agent created it, or else gets its earlier values back.';
  const { effect = 'none', message = '', destroys = !kind } = kind?.onDelete ?? {};
  const unseen = kind && isUnforeseen ? atWorst(kind, object, undefined, 'The hub does not know what it holds') : [];
  const ofFields = kind?.singleton ? byField(kind, paths ?? []) : [];
  return [{ effect, destroys, message: `${deleted} ${message}`.trim() }, ...ofFields, ...unseen];
}

function ofKnownKind(kind: ObjectKind, change: ObjectChange, { live }: ImpactInput, from?: KubeObject): Consequence[] {
  const { identity, object, previous, isUnforeseen } = change;
  const paths = changedFields(previous, object);
  const differing = paths.filter((path) => !from || !sameJson(valueAt(from, path), valueAt(object, path)));
  const dropped = paths.filter((path) => valueAt(object, path) === undefined);
  const goesBack =
    live?.managedObjects?.[identity]?.restores && !isOwned(object) && !indexed(live.nodeInputs ?? []).has(identity);
  return [
    ...(previous || from || kind.singleton || kind.effects?.spec ? byField(kind, differing) : []),
    ...[previous && kind.consequenceOf?.(previous, object)].flatMap((each) => each ?? []),
    ...(isUnforeseen
      ? atWorst(kind, object, paths, 'The cluster has this object with values that the hub does not know')
      : []),
    ...(goesBack ? atWorst(kind, object, dropped, 'A field goes back to a value that the hub does not know') : []),
  ];
}

/** The author's word holds for an unknown kind. For a known one it can only add to what the declaration says. */
function ofAuthor({ object }: ObjectChange): Consequence[] {
  const effect = statedEffect(object);
  const message = `Its annotation ${EFFECT_ANNOTATION} says so.`;
  if (effect) return effect === 'none' ? [] : [{ effect, message }];
  const unknown = `fleetconf does not know what this kind does, so it counts as a reboot. The annotation ${EFFECT_ANNOTATION} can say otherwise.`;
  return declarationOf(object) ? [] : [{ effect: 'nodes-reboot', message: unknown }];
}

const isWritten = ({ object, previous, fate }: ObjectChange): boolean =>
  fate ? fate !== 'stays' : !previous || changedFields(previous, object).length > 0;

function reasonsOfObject(change: ObjectChange, input: ImpactInput, from: KubeObject | undefined): ImpactReason[] {
  const kind = declarationOf(change.object);
  const own = change.fate ? ofLeaving(change, input) : kind ? ofKnownKind(kind, change, input, from) : [];
  return [...own, ...(isWritten(change) ? ofAuthor(change) : [])].map(({ effect, message, destroys }) =>
    reason(effect, pathOf(change.object), message, !destroys),
  );
}

/** One reason for each object and action, with all the pools and files that it concerns. */
function reasonsOfNodes(changes: readonly NodeChange[], policy: DisruptionPolicy, prefix = ''): ImpactReason[] {
  const groups = new Map<string, NodeChange[]>();
  for (const change of changes) {
    const key = `${change.source} ${change.text} ${change.policy === 'cluster'}`;
    groups.set(key, [...(groups.get(key) ?? []), change]);
  }
  const coverable = ({ type, policy: covering }: NodeChange): boolean => type !== 'os' && !covering;
  const canBeSpared =
    policy.isConfigurable && changes.every((each) => each.effect !== 'nodes-reboot' || coverable(each));
  return [...groups.values()].map((group) => {
    const { effect, source, text, policy: covering } = group[0] as NodeChange;
    const [names = [], pools = []] = (['name', 'pool'] as const).map((key) => [
      ...new Set(group.map((each) => each[key])),
    ]);
    const cause = `${someOf(names, 3)} ${names.length > 1 ? 'change' : 'changes'}`;
    const action = `the nodes of ${pools.length > 1 ? 'pools' : 'pool'} ${someOf(pools)} ${text}`;
    const hint =
      canBeSpared && !covering
        ? ' A node disruption policy in MachineConfiguration cluster would spare the reboot.'
        : '';
    const why = covering === 'cluster' ? ", as the cluster's node disruption policy says" : '';
    return reason(effect, source, `${prefix}${cause}, so ${action}${why}.${hint}`);
  });
}

/** What the nodes do between the states in which `from` and `to` of the changes are made. */
function nodeModel(changes: readonly ObjectChange[], { after, live, target }: ImpactInput) {
  const context = nodeContextOf(after.document, live);
  const isSingleNode = [live, after.document].some(
    (source) => textAt(source, 'infrastructure', 'status', 'controlPlaneTopology') === 'SingleReplica',
  );
  const stateAt = (done: number) => {
    const objects = objectsAfter(changes, done, live);
    return { objects, entries: nodeEntriesIn(objects, context) };
  };
  return (from: number, to: number, policyAt: number): NodeChange[] => {
    const sides = [stateAt(from), stateAt(to)];
    const all = sides.flatMap(({ entries }) => entries);
    const [was, is] = sides.map(({ objects, entries }) => nodeConfigs(entries, poolsIn(objects, all, live)));
    const found = was && is ? nodeChanges(was, is, policyIn(objectsAfter(changes, policyAt, live), target)) : [];
    return found.map((change): NodeChange => {
      const neverDrains = isSingleNode && change.effect === 'nodes-drain';
      return neverDrains
        ? { ...change, effect: 'pods-restart', text: change.text.replace('drain in turn', 'skip the drain') }
        : change;
    });
  };
}

/** Whether the agent writes several objects that reach the nodes, and may not pause the pools meanwhile. */
export function lacksPause(
  changes: readonly ObjectChange[],
  { after, live }: Pick<ImpactInput, 'after' | 'live'>,
): boolean {
  const context = nodeContextOf(after.document, live);
  const reaching = changes.filter((change) => isWritten(change) && reachesNodes(change.object, context));
  return live?.mayPausePools === false && reaching.length > 1;
}

const rank = (changes: readonly { effect: Effect }[]): number =>
  EFFECTS.indexOf(worstEffect(changes.map(({ effect }) => effect)));

/** Without a pause the operator may render after any write, and the nodes may not have heard of a new policy yet. */
function worstStep(changes: readonly ObjectChange[], between: ReturnType<typeof nodeModel>): NodeChange[] {
  const steps = changes.flatMap((change, i) =>
    isWritten(change) && declarationOf(change.object)?.onNodes
      ? [between(i, i + 1, 0), between(0, i + 1, 0), between(i, changes.length, 0)]
      : [],
  );
  return steps.reduce((worst, step) => (rank(step) > rank(worst) ? step : worst), []);
}

export function objectsImpact(input: ImpactInput): KindImpact {
  const { before, after, live, policy } = input;
  const isUnmanaged = !before?.document.objects && !after.document.objects && !after.restore?.handling;
  if (isUnmanaged || after.document.mode === 'observe') return { reasons: [] };
  const changes = objectChanges(before, after, live);
  const touched = changes.filter((change) => change.fate || isWritten(change));
  if (touched.length === 0) return { reasons: [] };

  const present = objectsAfter(changes, 0, live);
  const between = nodeModel(changes, input);
  const whole = between(0, changes.length, changes.length);
  const stepwise = lacksPause(changes, input) ? worstStep(changes, between) : [];
  const worse = rank(stepwise) > rank(whole) ? stepwise : [];
  return {
    reasons: [
      ...touched.flatMap((change) => reasonsOfObject(change, input, present.get(change.identity))),
      ...reasonsOfNodes(whole, policy),
      ...reasonsOfNodes(worse, { ...policy, isConfigurable: false }, 'With the pools not paused between the writes, '),
    ],
    onPools: [...whole, ...worse],
  };
}
