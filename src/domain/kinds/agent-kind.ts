import type { KubeObject, ManagedPart, Observed } from '../cluster/document.ts';
import { isOfKind, type Kind, type Ref } from '../cluster/kinds.ts';
import type { Finding } from '../findings/finding.ts';
import { type JsonObject, objectAt } from '../json/value.ts';
import type { Handling } from '../model/objects.ts';
import type { BundleContent } from './bundle.ts';

/** Gives an object as the agent's present pass has read it. */
export type Read = (ref: Ref) => KubeObject | undefined;

/** One cause of a condition. */
export interface Cause {
  reason: string;
  message: string;
}

/** How the agent writes one sort of object. */
export interface WriteRule {
  kind: Kind;
  /** Set where the rule comes from the bundle. */
  handling?: Handling;
  /** Picks out its own objects where several rules have one `kind`. The rule without this takes the rest. */
  matches?(ref: Ref, bundle: Pick<BundleContent, 'objects'>): boolean;
  /** Later objects of these kinds depend on it, and are not written while it fails. */
  blocks: readonly Kind[];
  /** The ClusterOperators that react to a write. */
  operators: readonly string[];
  /** Nobody but the agent makes this object, so a cluster that it has only observed cannot have it. */
  agentsOwn?: true;
  /** The fields that stay as they are when they leave the document. Any other goes back to what it held before. */
  retained(live: KubeObject, bundle: BundleContent): string[][];
  /** The fields that go back to an earlier value, but are never removed. */
  required?(live: KubeObject): string[][];
  /** Whether going from `live` to `next` gives the nodes a new config. Without this, any write does that has a `nodeFile` or that machine-config reacts to. */
  changesNodes?(live: KubeObject, next: KubeObject, read: Read): boolean;
  /** The one file that it is on the nodes, so that the disruption policy decides. Any other new config reboots them. */
  nodeFile?: string;
  /** Whether every node must have the present config first. */
  needsNodesDone?(live: KubeObject, next: KubeObject): boolean;
  /** What to send where the object does not exist, if that is more than `wanted`. */
  toCreate?(wanted: KubeObject, bundle: BundleContent): KubeObject;
}

/** The half of a managed kind that the agent runs. Nothing that it imports may reach zod or a schema. */
export interface AgentKind<Part extends ManagedPart = ManagedPart> {
  /** Its keys in the document. */
  parts: readonly Part[];
  writes: readonly WriteRule[];
  /** What every agent reads for `observe`. No new revision is applied while one of them cannot be read. */
  inputs: readonly Ref[];
  /** What operators make of its objects. Every agent reads them, and none writes them. */
  outputs: readonly Ref[];
  /** The objects to read next, whose names stand in the `inputs`. */
  referenced?(read: Read): Ref[];
  /** More objects to read next. The agent goes on without one that its manifest does not let it read. */
  consulted?(read: Read): Ref[];
  observe(read: Read): Observed;
  /** The last check before a new revision, by the reason that the agent gives for refusing it. */
  lastCheck?(bundle: BundleContent, live: Observed, applied: BundleContent | undefined): Record<string, Finding[]>;
  /** What speaks against undoing someone else's edit of a bundle that the cluster held. */
  undoCheck?(bundle: BundleContent, live: Observed): Finding[];
  /** The operators whose work on a bundle shows in the `outputs`, so that no other sign of it is awaited. */
  confirms?(bundle: BundleContent, live: Observed, read: Read): string[];
  /** Where the `outputs` do not yet follow from a bundle that the cluster holds. */
  lagging?(bundle: BundleContent, live: Observed, read: Read): Cause[];
}

export function specIn({ objects }: Pick<BundleContent, 'objects'>, kind: Kind): { spec: JsonObject } | undefined {
  const object = objects.find((each) => isOfKind(each, kind));
  const spec = objectAt(object, 'spec');
  return spec && { spec };
}

/** The path of each field of the object at `keys`. */
export function fieldsBelow(object: KubeObject, keys: string[]): string[][] {
  return Object.keys(objectAt(object, ...keys) ?? {}).map((key) => [...keys, key]);
}

/** Those of an object's sections, such as `spec` and `status`, that it has. */
export function sectionsOf(object: KubeObject | undefined, ...keys: string[]): JsonObject | undefined {
  return object && Object.fromEntries(keys.filter((key) => objectAt(object, key)).map((key) => [key, object[key]]));
}
