// What a kind's check can learn of the rest of the cluster, from the document, earlier revisions and the report.

import type { KubeObject } from '../../../cluster/document.ts';
import { groupKindOf, identityOf, objectsIn } from '../../../cluster/object-list.ts';
import { hostnameOf, requestUri } from '../../../formats/go-url.ts';
import { mergePatch, type Path, sameJson, textAt, valueAt } from '../../../json/value.ts';
import { platformOf } from '../../../platforms/traits.ts';
import type { CheckContext } from '../declaration.ts';

/** Returns the objects of one kind that the agent reports, with the document's laid over them. */
export function objectsOfKind(groupKind: string, { document, live }: CheckContext): KubeObject[] {
  const merged = new Map<string, KubeObject>();
  for (const object of [...(live?.nodeInputs ?? []), ...objectsIn(document)]) {
    if (groupKindOf(object) !== groupKind) continue;
    merged.set(identityOf(object), mergePatch(merged.get(identityOf(object)), object) as KubeObject);
  }
  return [...merged.values()];
}

/** Reads a field of Infrastructure's status, from the agent's report or else from the document. */
export function installFact({ document, live }: CheckContext, ...path: string[]): string | undefined {
  return textAt(live?.infrastructure, 'status', ...path) ?? textAt(document.infrastructure, 'status', ...path);
}

export function platformIn({ document, live }: CheckContext): string | undefined {
  return platformOf(live?.infrastructure) ?? platformOf(document.infrastructure);
}

export function apiHost(context: CheckContext, field: 'apiServerURL' | 'apiServerInternalURI'): string | undefined {
  return hostnameOf(requestUri(installFact(context, field) ?? '')?.host ?? '').toLowerCase() || undefined;
}

/**
 * Returns the value that this revision replaces in a field, if the cluster has it. Going back to what the agent has
 * applied replaces nothing, and neither does an edit of an object that the agent has not created yet.
 */
export function replacedValue(object: KubeObject, path: Path, { previous, applied, live }: CheckContext): unknown {
  const [identity, wanted] = [identityOf(object), valueAt(object, path)];
  if (wanted === undefined || live?.managedObjects?.[identity]?.exists === false) return undefined;
  const [stored, inForce] = [previous, applied ?? previous].map((revision) =>
    valueAt(
      objectsIn(revision).find((each) => identityOf(each) === identity),
      path,
    ),
  );
  return sameJson(stored, wanted) || sameJson(inForce, wanted) ? undefined : inForce;
}

/** Returns a DNS name as resolvers compare it. The root is the empty text. */
export const dnsName = (name: string): string => name.toLowerCase().replace(/\.$/, '');

export const isInDomain = (name: string, domain: string): boolean =>
  `.${dnsName(name)}`.endsWith(`.${dnsName(domain)}`);
