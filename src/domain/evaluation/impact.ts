// What a change does to a cluster: what each kind predicts, what happens to parts that are no longer managed, and the
// worst case for fields that no kind knows.

import type { ManagedPart, RenderedDocument } from '../cluster/document.ts';
import { identityOf } from '../cluster/object-list.ts';
import { describeRef, isOfKind } from '../cluster/refs.ts';
import { someOf } from '../findings/wording.ts';
import { formatPath, isObject, objectAt, ownValue, type Path, sameJson, valueAt } from '../json/value.ts';
import { MACHINE_CONFIG, refOf, writeRuleOf } from '../kinds/agent-registry.ts';
import { SCHEMA_KINDS } from '../kinds/api-schemas.ts';
import type { Managed } from '../kinds/bundle.ts';
import { type KindImpact, reason, STATE_UNKNOWN } from '../kinds/kind.ts';
import { policyAfter } from '../kinds/objects/cluster-objects.ts';
import { MANAGED_KINDS, partsOf } from '../kinds/registry.ts';
import { droppedBetween, splitListed } from '../kinds/restore.ts';
import { disruptsNodes, worstEffect } from '../model/constants.ts';
import type { Observed } from '../model/objects.ts';
import type { Impact, ImpactReason } from '../model/verdict.ts';
import { targetOf } from '../releases/releases.ts';
import { reportedTarget, withLiveTarget } from '../releases/reported.ts';
import { childOf, type Shape } from '../schema/shape.ts';
import { diffJson } from './diff.ts';
import { documentShape } from './document-schema.ts';

/** Predicts what going from one revision to the next does. A part that `before` lacks is compared with `live`. */
export function impactOf(before: RenderedDocument | undefined, after: RenderedDocument, live?: Observed): Impact {
  const document = withLiveTarget(after.document, live);
  const target = targetOf(document);
  const running = live ? reportedTarget({ ...document }, target, live) : target;
  // An agent that only observes has applied nothing, so the first enforced revision starts from the cluster.
  const startsEnforcing = live && before?.document.mode === 'observe' && document.mode !== 'observe';
  const applied = startsEnforcing ? undefined : before;
  const input = {
    before: applied,
    after: { document, rendered: after.rendered, restore: after.restore },
    live,
    target,
    running,
    policy: policyAfter(after, live, running),
  };
  const impacts = MANAGED_KINDS.map((kind) => kind.impact(input));
  if (applied || live) impacts.push({ reasons: unknownImpact(applied, after, live) });
  if (applied && document.mode !== 'observe') {
    // A kind may have its own words for a part that it loses.
    const said = impacts.flatMap(({ reasons }) => reasons.map(({ path }) => path));
    impacts.push({ reasons: droppedImpact(applied, after).filter(({ path }) => !path || !said.includes(path)) });
  }
  const reasons = [
    ...new Set([...impacts.flatMap((each) => each.reasons), ...(before || live ? [] : [STATE_UNKNOWN])]),
  ];
  const rebooting = impacts.filter((each) => each.reasons.some((reason) => reason.effect === 'nodes-reboot'));
  const effect = worstEffect(reasons.map((reason) => reason.effect));
  const pools = poolsTouched(impacts, live);
  return {
    effect,
    reboot: effect === 'nodes-reboot',
    reversible: reasons.every((reason) => reason.reversible),
    whitespaceOnly: rebooting.length > 0 && rebooting.every((each) => each.whitespaceOnly),
    reasons,
    ...(pools.length > 0 && { pools }),
  };
}

/** A disruption that names no pools affects every pool of the cluster. */
function poolsTouched(impacts: readonly KindImpact[], live: Observed | undefined): NonNullable<Impact['pools']> {
  const named = impacts.flatMap(({ onPools = [] }) => onPools);
  const general = impacts
    .flatMap(({ reasons, onPools }) => (onPools ? [] : reasons.map(({ effect }) => effect)))
    .filter(disruptsNodes);
  const names = new Set([...named.map(({ pool }) => pool), ...Object.keys((general.length > 0 && live?.pools) || {})]);
  return [...names].sort().map((name) => {
    const own = named.filter(({ pool }) => pool === name).map(({ effect }) => effect);
    const nodes = ownValue(live?.pools, name);
    return { name, effect: worstEffect([...own, ...general]), ...(nodes !== undefined && { nodes }) };
  });
}

const MOST_DROPPED_FIELDS = 8;

export function managedBy({ document, rendered }: RenderedDocument): Managed {
  return { parts: partsOf(document), objects: rendered.objects, handling: rendered.handling };
}

function fieldsText({ document }: RenderedDocument, part: ManagedPart): string {
  const content = objectAt(document, part, 'spec') ?? objectAt(document, part, 'data') ?? {};
  const paths = diffJson(content, {}).map(({ path }) => path);
  return paths.length > 0 ? `: ${someOf(paths, MOST_DROPPED_FIELDS)}` : '';
}

/** What becomes of the parts, and of their objects, that a revision no longer manages. */
function droppedImpact(before: RenderedDocument, after: RenderedDocument): ImpactReason[] {
  const { parts, objects } = droppedBetween(splitListed(managedBy(before), false), managedBy(after));
  const ofParts = (parts as ManagedPart[]).map((part) => {
    const fate = after.restore?.parts.includes(part)
      ? 'This rollback puts back what the cluster had before, except for address ranges, the MTU and objects that the agent created'
      : `It is no longer managed, and the cluster stays as it is${fieldsText(before, part)}`;
    return reason('none', part, `${fate}.`);
  });
  const restored = new Set(after.restore?.objects.map(identityOf));
  const ofObjects = objects.flatMap((object) => {
    const name = describeRef(refOf(object));
    if (!restored.has(identityOf(object)))
      return parts.length > 0 ? [] : reason('none', '', `${name} is no longer managed, and stays as it is.`);
    // The hub is not told what such an object held before, since that may be a credential.
    if (!writeRuleOf(object, before.rendered).operators.includes(MACHINE_CONFIG)) return [];
    return reason(
      'nodes-reboot',
      '',
      `${name} goes back to what it held before. If that differs, every node drains and reboots in turn.`,
    );
  });
  return [...ofParts, ...ofObjects];
}

const UNKNOWN_FIELD =
  'fleetconf does not know what this field or value does, so it counts as one that may reboot the nodes.';
const MOST_UNKNOWN_FIELDS = 20;

/** One value as the last revision has it, as the next revision has it, and as the cluster has it. */
type Sides = [before: unknown, after: unknown, live: unknown];

function stepsOf(value: unknown): Path {
  return Array.isArray(value) ? [...value.keys()] : Object.keys(isObject(value) ? value : {});
}

function unknownChanges(shape: Shape | undefined, [before, after, live]: Sides, path: Path): Path[] {
  if (sameJson(before, after) || (before === undefined && sameJson(live, after))) return [];
  if (!shape) return [path];
  if (!shape.fields && !shape.values) {
    const isNew = (value: unknown): boolean =>
      typeof value === 'string' && value !== '' && shape.checkScalar(value, String)?.rule === 'schema-enum';
    return isNew(after) || isNew(before ?? live) ? [path] : [];
  }
  return [...new Set([...stepsOf(before), ...stepsOf(after)])].flatMap((step) => {
    const sides = [before, after, live].map((side) => valueAt(side, [step])) as Sides;
    return unknownChanges(childOf(shape, String(step)), sides, [...path, step]);
  });
}

/** A cluster's own schema may allow a field or value that no built-in release has, and so no kind can predict. */
function unknownImpact(
  before: RenderedDocument | undefined,
  after: RenderedDocument,
  live: Observed | undefined,
): ImpactReason[] {
  const paths = SCHEMA_KINDS.flatMap(([part, kind]) => {
    const [was, is] = [before, after].map(
      (side) => side?.rendered.objects.find((object) => isOfKind(object, kind))?.spec,
    );
    const shape = childOf(documentShape(), part);
    // An object that is no longer managed stays as it is.
    if (!is || !shape) return [];
    return unknownChanges(childOf(shape, 'spec'), [was, is, objectAt(live, part, 'spec')], [part, 'spec']);
  });
  return paths.slice(0, MOST_UNKNOWN_FIELDS).map((path) => reason('nodes-reboot', formatPath(path), UNKNOWN_FIELD));
}
