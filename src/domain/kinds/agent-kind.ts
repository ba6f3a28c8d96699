// What the agent knows of a managed kind: how to write its objects, what to observe, and its last check before a write.
// Nothing that these declarations import may reach zod or a schema, which the agent runs without.
import type { KubeObject, ManagedPart, Observed } from '../cluster/document.ts';
import { isOfKind, type Kind, type Ref } from '../cluster/refs.ts';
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
  /** Where several rules have one `kind`, this picks out the rule's own objects. The rule without it takes the rest. */
  matches?(ref: Ref, bundle: Pick<BundleContent, 'objects'>): boolean;
  /** Objects of these kinds depend on this one, and are not written while its write fails. */
  blocks?: readonly Kind[];
  /** The ClusterOperators that react to a write. */
  operators: readonly string[];
  /** Only the agent creates this object, so its absence is no drift in a cluster that has only been observed. */
  agentsOwn?: true;
  /** The fields that stay as they are when they leave the document. Any other goes back to what it held before. */
  retained?(live: KubeObject, bundle: BundleContent): string[][];
  /** The fields that go back to an earlier value, but are never removed. */
  required?(live: KubeObject): string[][];
  /**
   * Whether going from `live` to `next` gives the nodes a new config. By default it does if the rule has a `nodeFile`,
   * or machine-config among its `operators`.
   */
  changesNodes?(live: KubeObject, next: KubeObject, read: Read): boolean;
  /**
   * The file on the nodes that the object becomes. The node disruption policy then decides the effect; any other new
   * config reboots.
   */
  nodeFile?: string;
  /** Whether every node must have the present config first. */
  needsNodesDone?(live: KubeObject, next: KubeObject): boolean;
  /** What to send where the object does not exist, if that is more than `wanted`. */
  toCreate?(wanted: KubeObject, bundle: BundleContent): KubeObject;
}

/** The side of a managed kind that the agent runs. kind.ts declares the side of the hub and the CLI. */
export interface AgentKind<Part extends ManagedPart = ManagedPart> {
  /** Its keys in the document. */
  parts: readonly Part[];
  writes: readonly WriteRule[];
  /** What every agent reads for `observe`. No new revision is applied while one of them cannot be read. */
  inputs: readonly Ref[];
  /** The objects that operators derive from this kind's. Every agent reads them, and none writes them. */
  outputs: readonly Ref[];
  /** The objects to read next, whose names stand in the `inputs`. */
  referenced?(read: Read): Ref[];
  /** More objects to read next. The agent goes on without one that its manifest does not let it read. */
  consulted?(read: Read): Ref[];
  observe(read: Read): Observed;
  /**
   * The last check before a new revision. Its findings are keyed by the reason that the agent reports for the refusal.
   */
  lastCheck?(bundle: BundleContent, live: Observed, applied: BundleContent | undefined): Record<string, Finding[]>;
  /** Why it would be unsafe to undo someone else's edit and return to this bundle. */
  undoCheck?(bundle: BundleContent, live: Observed): Finding[];
  /**
   * The operators whose work on the bundle shows in the `outputs`, so that the agent need not wait for their conditions
   * to change.
   */
  confirms?(bundle: BundleContent, live: Observed, read: Read): string[];
  /** The ways in which the `outputs` do not yet reflect a bundle that the cluster holds. */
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

/** The named sections of an object, such as `spec` and `status`, as far as it has them. */
export function sectionsOf(object: KubeObject | undefined, ...keys: string[]): JsonObject | undefined {
  return object && Object.fromEntries(keys.filter((key) => objectAt(object, key)).map((key) => [key, object[key]]));
}
