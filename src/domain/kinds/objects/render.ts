// Works out what the bundle says of a document's `objects`: the objects as they are written, their order, and how the
// agent handles each. It also finds the resource that RBAC must grant for each.

import type { ClusterDocument, KubeObject, Observed } from '../../cluster/document.ts';
import { groupKindOf, groupOf, namespacedName, objectsIn } from '../../cluster/object-list.ts';
import { memoised } from '../../json/shared.ts';
import { present, textAt } from '../../json/value.ts';
import { disruptsNodes, EFFECTS, type Effect } from '../../model/constants.ts';
import type { Handling } from '../../model/objects.ts';
import { type Apis, servedKind } from '../api-schemas.ts';
import { EFFECT_ANNOTATION } from '../handling.ts';
import { bundleNameIn } from '../proxy/objects.ts';
import { type NodeContext, STAGES, withoutPath } from './declaration.ts';
import { declarationOf } from './known/index.ts';
import { holdsSecret } from './redact.ts';

/** Returns the effect that the object's author states in an annotation. */
export function statedEffect(object: KubeObject): Effect | undefined {
  return EFFECTS.find((effect) => effect === textAt(object, 'metadata', 'annotations', EFFECT_ANNOTATION));
}

export function nodeContextOf(document: ClusterDocument, live: Observed | undefined): NodeContext {
  return { trustedCA: bundleNameIn(document.proxy) ?? bundleNameIn(live?.proxy) };
}

/** An unknown kind that may reboot nodes, such as a PerformanceProfile, would do so through a MachineConfig. */
export function reachesNodes(object: KubeObject, context: NodeContext): boolean {
  const kind = declarationOf(object);
  if (!kind) return (statedEffect(object) ?? 'nodes-reboot') === 'nodes-reboot';
  return kind.onNodes?.entries(object, context) !== undefined;
}

/** An object of an unknown kind may need any other object, so it comes last. */
export const writeStageOf = (object: KubeObject): number =>
  declarationOf(object) ? STAGES.indexOf(declarationOf(object)?.stage ?? 'config') : STAGES.length;

export const renderObject = memoised((object: KubeObject): KubeObject => {
  const { unmanaged = [], normalise } = declarationOf(object) ?? {};
  return unmanaged.reduce(withoutPath, normalise?.(object) ?? object);
});

/** Returns the objects in the order in which the agent writes them. */
export function renderObjects(document: ClusterDocument | undefined): KubeObject[] {
  return renderList(objectsIn(document));
}

const renderList = memoised((objects: KubeObject[]) =>
  objects.map(renderObject).sort((a, b) => writeStageOf(a) - writeStageOf(b)),
);

/** Returns the fields whose change may disrupt nodes. An empty text stands for the whole object. */
export function disruptiveFields(object: KubeObject): string[] {
  const kind = declarationOf(object);
  if (disruptsNodes(statedEffect(object) ?? (kind ? 'none' : 'nodes-reboot'))) return [''];
  const byEffect = Object.entries(kind?.effects ?? {}).filter(([, each]) => each && disruptsNodes(each.effect));
  return [...(kind?.onNodes?.fields ?? []), ...byEffect.map(([field]) => field)];
}

const handlingOfOne = memoised((object: KubeObject, context: NodeContext): Omit<Handling, 'names'> => {
  const kind = declarationOf(object);
  const disrupts = disruptiveFields(object);
  const references = (kind?.references?.(object) ?? []).map(({ path: _, ...named }) => named);
  return {
    kind: groupKindOf(object),
    ...present({
      operators: kind?.operators,
      reachesNodes: reachesNodes(object, context) || undefined,
      disrupts: disrupts.length > 0 ? disrupts : undefined,
      confidential: Boolean(kind?.secrets) || holdsSecret(object) || undefined,
      settles: kind?.settles,
      enactedOnHosts: kind?.enactedOnHosts,
      references: references.length > 0 ? references : undefined,
    }),
  };
});

/** Objects that are handled alike share one entry. */
export const handlingOf = memoised((objects: readonly KubeObject[], context: NodeContext): Handling[] => {
  const groups = new Map<string, Handling>();
  for (const object of objects) {
    const rule = handlingOfOne(object, context);
    const key = JSON.stringify(rule);
    groups.set(key, { ...rule, names: [...(groups.get(key)?.names ?? []), namespacedName(object)] });
  }
  return [...groups.values()];
});

/** Finds the CRD among `objects` that defines this object's kind. */
export function definitionOf(object: KubeObject, objects: readonly KubeObject[]): KubeObject | undefined {
  return objects.find(
    (each) =>
      each.kind === 'CustomResourceDefinition' &&
      textAt(each, 'spec', 'group') === groupOf(object) &&
      textAt(each, 'spec', 'names', 'kind') === object.kind,
  );
}

const regularPlural = ({ kind }: KubeObject): string =>
  `${kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$/, 'ie')
    .replace(/(s|x|ch|sh)$/, '$1e')}s`;

/** Returns the kind's plural in the API's paths. Without a source for it, this guesses as Kubernetes' own tools do. */
export function pluralOf(object: KubeObject, objects: readonly KubeObject[], apis: Apis | undefined): string {
  return (
    declarationOf(object)?.resource ??
    servedKind(apis, object)?.resource ??
    textAt(definitionOf(object, objects), 'spec', 'names', 'plural') ??
    regularPlural(object)
  );
}
