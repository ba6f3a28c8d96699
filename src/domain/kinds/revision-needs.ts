import type { KubeObject, Observed } from '../cluster/document.ts';
import { emptyObject } from '../cluster/kinds.ts';
import { groupOf, identityOf } from '../cluster/object-list.ts';
import type { AgentInfo } from '../model/objects.ts';
import { OPTIONAL_KINDS, refOf } from './agent-registry.ts';
import { featuresForNewObjects, hasFeature, type Revision } from './agent-support.ts';
import type { Apis } from './api-schemas.ts';
import { groupResource, kindGrant, nameGrantOf, readGrant, TAKES_OBJECTS } from './grants.ts';
import { handlingFor, isListed } from './handling.ts';
import { resourceOf } from './objects/resources.ts';

interface Cluster {
  served: Revision;
  agent?: AgentInfo | null;
  observed: Observed | undefined;
  schemas?: { apis?: Apis };
}

/** The features that the cluster's agent must have reported, before it is served `next`. */
export function needsOf({ served, agent, observed, schemas }: Cluster, next: Revision, observes: boolean): string[] {
  const { objects, handling } = next.rendered;
  const { restore } = next.delivery;
  const kindOf = (object: KubeObject): string =>
    groupResource(groupOf(object), resourceOf(object, objects, schemas?.apis));
  const grantOf = (object: KubeObject): string => kindGrant(kindOf(object));
  if (observes) {
    // An order to stop enforcing waits for nothing.
    const watched = served.delivery.mode === 'observe' ? objects.filter((object) => isListed(handling, object)) : [];
    return [...new Set(watched.map(kindOf).map(readGrant))];
  }
  // The agent does nothing about a leaving object of which it has no record.
  const leaving = (restore?.objects ?? []).filter(
    (object) => isListed(restore?.handling, object) && observed?.managedObjects?.[identityOf(object)]?.origin,
  );
  const listed = [...objects.filter((object) => isListed(handling, object)), ...leaving];

  // The parts' objects are granted by name. Those that the agent enforces already have their grant.
  const had = new Set(served.delivery.mode === 'observe' ? [] : served.rendered.objects.map(identityOf));
  // An optional part's object has a feature of its own, and one missing grant is to give one warning.
  const ofOptional = OPTIONAL_KINDS.flatMap((kind) =>
    Object.values(kind.optional?.(() => undefined, next.rendered) ?? {}),
  ).map((ref) => identityOf(emptyObject(ref)));
  const features = agent?.features ?? [];
  const named = objects
    .filter((object) => !isListed(handling, object) && !had.has(identityOf(object)))
    .filter((object) => !ofOptional.includes(identityOf(object)))
    // An agent that lists no grants is taken to have those of the parts that it has rules for.
    .filter((object) => features.includes(TAKES_OBJECTS) || handlingFor(handling, object))
    .filter((object) => !hasFeature(features, grantOf(object)))
    .map((object) => nameGrantOf(object, refOf(object).kind.resource ?? ''));
  const optional = featuresForNewObjects(served, next);
  return [...new Set([...optional, ...named, ...listed.map(grantOf)])];
}
