import type { Bundle } from '../contract/protocol.ts';
import { namedFeatureOf, OPTIONAL_KINDS, readFeatureOf } from '../domain/kinds/agent-registry.ts';
import type { KubeClient } from './kube/client.ts';
import type { Snapshot } from './kube/snapshot.ts';

/** The version in package.json, which the bundled agent runs without. */
export const AGENT_VERSION = '0.2.0';

/** What this agent does whatever its permissions. */
export const FEATURES: string[] = ['revertIfCutOff', 'nodes', 'exact-undo'];

/** A report may hold 100 features. */
const MAX_NAMES = 50;

/** With what its permissions allow just now. Rejects where the API server does not tell. */
export async function featuresOf(kube: KubeClient, snapshot: Snapshot, bundle: Bundle | undefined): Promise<string[]> {
  const features = [...FEATURES];
  for (const kind of OPTIONAL_KINDS) {
    const [problem] = snapshot.problems(kind.inputs);
    if (problem) throw new Error(problem.message);
    features.push(readFeatureOf(kind));
    for (const [part, ref] of Object.entries(kind.optional?.(snapshot.object, bundle) ?? {})) {
      if (await kube.mayApply(ref)) features.push(part);
      // The hub holds back a bundle with a new name, so the agent cannot learn from it which name to ask about.
      const names = kind.namedParts?.some((named) => named === part) ? await kube.namesToApply(ref) : [];
      features.push(...names.slice(0, MAX_NAMES).map((name) => namedFeatureOf(part, name)));
    }
  }
  return features;
}
