import type { Bundle } from '../contract/protocol.ts';
import { namedFeatureOf, OPTIONAL_KINDS, readFeatureOf } from '../domain/kinds/agent-registry.ts';
import { TAKES_OBJECTS } from '../domain/kinds/grants.ts';
import type { Grants } from './kube/grants.ts';
import type { Snapshot } from './kube/snapshot.ts';

/** The version in package.json, which the bundled agent runs without. */
export const AGENT_VERSION = '0.2.0';

/** What this agent does whatever its permissions. */
const FEATURES: string[] = ['revertIfCutOff', 'nodes', 'exact-undo'];

/** A report may hold 500 features. */
const MAX_GRANTS = 400;
const MAX_NAMES = 50;

/** With what its permissions allow just now. */
export function featuresOf(grants: Grants, snapshot: Snapshot, bundle: Bundle | undefined): string[] {
  const ofParts = OPTIONAL_KINDS.flatMap((kind) => {
    const parts = Object.entries(kind.optional?.(snapshot.object, bundle) ?? {}).flatMap(([part, ref]) => {
      // The hub holds back a bundle with a new name, so the agent cannot learn from it which name to ask about.
      const names = kind.namedParts?.some((named) => named === part) ? grants.namesToWrite(ref) : [];
      return [
        ...(grants.mayWrite(ref) ? [part] : []),
        ...names.slice(0, MAX_NAMES).map((name) => namedFeatureOf(part, name)),
      ];
    });
    return [readFeatureOf(kind), ...parts];
  });
  return [
    ...FEATURES,
    ...ofParts,
    TAKES_OBJECTS,
    ...grants
      .features()
      .filter(({ length }) => length <= 316)
      .slice(0, MAX_GRANTS),
  ];
}
