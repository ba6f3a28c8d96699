// Which grants a revision needs, and what the hub tells users when the cluster's agent has not reported them.
import type { KubeObject, Observed, RenderedDocument } from '../cluster/document.ts';
import { groupOf, identityOf, namespacedName } from '../cluster/object-list.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { someOf } from '../findings/wording.ts';
import type { AgentInfo } from '../model/objects.ts';
import { refOf } from './agent-registry.ts';
import type { Apis } from './api-schemas.ts';
import type { BundleContent } from './bundle.ts';
import { describeNeed, groupResource, isGranted, kindGrant, nameGrant, readGrant, SEES_NODE_POOLS } from './grants.ts';
import { isListed } from './handling.ts';
import { pluralOf } from './objects/render.ts';

interface Revision extends Pick<RenderedDocument, 'rendered'> {
  delivery: Pick<BundleContent, 'mode' | 'restore'>;
}

interface Cluster {
  served: Revision;
  agent?: AgentInfo | null;
  observed: Observed | undefined;
  schemas?: { apis?: Apis };
}

/** The grants that the cluster's agent must have reported before it is served `next`. */
export function needsOf({ served, agent, observed, schemas }: Cluster, next: Revision, observes: boolean): string[] {
  const { objects, handling } = next.rendered;
  const { restore } = next.delivery;
  const kindOf = (object: KubeObject): string =>
    groupResource(groupOf(object), pluralOf(object, objects, schemas?.apis));
  const listed = objects.filter((object) => isListed(handling, object));
  const wasObserving = served.delivery.mode === 'observe';
  // A switch from enforce to observe mode is never held back.
  if (observes) return wasObserving ? [...new Set(listed.map(kindOf).map(readGrant))] : [];

  // The agent takes back only the objects that it has a record of.
  const leaving = (restore?.objects ?? []).filter(
    (object) => isListed(restore?.handling, object) && observed?.managedObjects?.[identityOf(object)]?.origin,
  );
  // A part's object is granted by its name. It needs no grant if it is enforced already, or its whole kind is granted.
  const enforced = new Set(wasObserving ? [] : served.rendered.objects.map(identityOf));
  const byName = objects
    .filter((object) => !isListed(handling, object) && !enforced.has(identityOf(object)))
    .filter((object) => !isGranted(agent?.features ?? [], kindGrant(kindOf(object))))
    .map((object) =>
      nameGrant(groupResource(groupOf(object), refOf(object).kind.resource ?? ''), namespacedName(object)),
    );
  return [...new Set([...byName, ...[...listed, ...leaving].map(kindOf).map(kindGrant)])];
}

/** `agent` is null where the last report does not describe its sender, and so lists no grants. */
function missingGrants(agent: AgentInfo | null, needs: readonly string[] = []): string[] {
  return needs.filter((need) => need !== SEES_NODE_POOLS && !isGranted(agent?.features ?? [], need));
}

/** What it takes for the agent to apply the revision that waits for it, which has these `needs`. */
export function agentNeeds(agent: AgentInfo | null, needs?: readonly string[]): 'upgrade' | 'manifest' | null {
  if (!agent) return 'upgrade';
  return missingGrants(agent, needs).length > 0 ? 'manifest' : null;
}

/** A missing grant is only a warning, since the manifest that brings it is made from the stored document. */
export function agentWarnings(agent: AgentInfo | null, needs?: readonly string[]): Finding[] {
  const missing = missingGrants(agent, needs).map(describeNeed);
  if (missing.length === 0) return [];
  const message = `The agent has no permission for ${someOf(missing)}, so the hub holds this change back. Once this is written, run \`fleetconf enroll\` again and apply the manifest.`;
  return [fleetFinding('agent-outdated', '', message)];
}
