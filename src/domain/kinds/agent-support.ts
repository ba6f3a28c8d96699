// Whether an agent's manifest lets it write what the hub would send it.

import type { Mode, RenderedDocument } from '../cluster/document.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { someOf } from '../findings/wording.ts';
import type { AgentInfo } from '../model/objects.ts';
import { ANY_NAME, namedFeatureOf, OPTIONAL_KINDS } from './agent-registry.ts';
import { TAKES_OBJECTS } from './grants.ts';

export interface Sent {
  parts: readonly string[];
  mode: Mode;
}

export interface Revision {
  delivery: Sent & Pick<RenderedDocument, 'restore'>;
  rendered: Pick<RenderedDocument['rendered'], 'objects' | 'handling'>;
}

/** The hub counts this among an agent's features while its reports tell of the nodes. */
export const SEES_POOLS = 'sees-pools';

/** Null where the last report says nothing of its sender. */
type Agent = AgentInfo | null;

const partOf = (feature: string): string => feature.split(':')[0] as string;

export function hasFeature(features: readonly string[], feature: string): boolean {
  return features.includes(feature) || features.includes(namedFeatureOf(partOf(feature), ANY_NAME));
}

/** `needs` are those of a revision or a move that is not served yet. */
function refusedParts(agent: Agent, { parts, mode }: Sent, needs: readonly string[] = []): string[] {
  if (mode === 'observe') return [];
  const features = agent?.features ?? [];
  const lacking = needs.filter((need) => !hasFeature(features, need)).map(partOf);
  return OPTIONAL_KINDS.flatMap((kind) => kind.parts).filter(
    (part) => lacking.includes(part) || (parts.includes(part) && !features.includes(part)),
  );
}

/** What it takes to write the optional parts of a revision. */
function featuresToApply({ delivery, rendered }: Revision): string[] {
  return OPTIONAL_KINDS.flatMap(({ parts, namedParts, optional }) => {
    const refs = optional?.(() => undefined, rendered);
    const sent = parts.filter((part) => delivery.parts.includes(part));
    return sent.map((part) => (namedParts?.includes(part) ? namedFeatureOf(part, refs?.[part]?.name ?? '') : part));
  });
}

/** What the agent must have said that it can apply, before it is served an object that is new to it. */
export function featuresForNewObjects(served: Revision, next: Revision): string[] {
  const had = served.delivery.mode === 'observe' ? [] : featuresToApply(served);
  return featuresToApply(next).filter((feature) => !had.includes(feature));
}

const GRANT = /^(?:objects|reads|write):/;

/** The kinds and single objects among `needs` that the agent may not write. */
function refusedGrants(agent: Agent, needs: readonly string[] = []): string[] {
  const grants = needs.filter((need) => GRANT.test(need));
  return grants.filter((need) => !hasFeature(agent?.features ?? [], need)).map(describeNeed);
}

export const describeNeed = (need: string): string => need.replace(GRANT, '');

/** What it takes for the agent to apply what it is sent. */
export function agentNeeds(agent: Agent, sent: Sent, needs?: readonly string[]): 'upgrade' | 'manifest' | null {
  if (!agent) return 'upgrade';
  if (refusedGrants(agent, needs).length > 0) return agent.features.includes(TAKES_OBJECTS) ? 'manifest' : 'upgrade';
  return refusedParts(agent, sent, needs).length > 0 ? 'manifest' : null;
}

/** Warnings, since the manifest that puts this right is made from the stored document. They are never stored. */
export function agentWarnings(agent: Agent, sent: Sent, needs?: readonly string[]): Finding[] {
  const remedy = 'Once this is written, run `fleetconf enroll` again and apply the manifest.';
  const ofParts = refusedParts(agent, sent, needs).map((part) =>
    fleetFinding(
      'agent-outdated',
      part,
      `The agent has no permission for ${part}. The hub holds back a revision that first brings its object, and the agent refuses any other that needs it. ${remedy}`,
    ),
  );
  const grants = someOf(refusedGrants(agent, needs));
  if (!grants) return ofParts;
  const lack = agent?.features.includes(TAKES_OBJECTS)
    ? `has no permission for ${grants}`
    : `needs a current image for ${grants}`;
  return [
    ...ofParts,
    fleetFinding('agent-outdated', '', `The agent ${lack}, so the hub holds this change back. ${remedy}`),
  ];
}
