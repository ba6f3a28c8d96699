// A managed kind owns some parts of a cluster's document, such as `network` and `operatorNetwork`, and has a folder
// here. It checks its parts, renders them to objects, says what a change does to the cluster, and imports them. Other
// code loops over registry.ts and knows no kind by name. A kind may also have rules in the agent: see agent-kind.ts.
import type { z } from 'zod';
import type {
  ClusterDocument,
  KubeObject,
  ManagedPart,
  Observed,
  ReleaseAndGates,
  RenderedDocument,
} from '../cluster/document.ts';
import type { Ref } from '../cluster/refs.ts';
import type { Finding, Findings, Rule } from '../findings/finding.ts';
import type { JsonObject } from '../json/value.ts';
import type { Effect } from '../model/constants.ts';
import type { Handling } from '../model/objects.ts';
import type { Capacity, ImpactReason, Rendered } from '../model/verdict.ts';
import type { DisruptionPolicy } from '../nodes/policy.ts';
import type { Installed, InstallSection } from '../platforms/platform.ts';
import type { RegisteredPlatform } from '../platforms/registry.ts';

/** The fields of `rendered` that one kind or another works out. */
export type RenderedField = Exclude<keyof Rendered, 'objects' | 'handling'>;

/** A document that has passed the schema layer, and what is known of its cluster. */
export interface CheckInput {
  /** The document, with the release and gates that the agent reports where it states none. */
  document: ClusterDocument;
  target: ReleaseAndGates;
  /** The agent's last report. */
  live?: Observed;
  /** The revision that the agent has applied, where that is not `previous`. */
  applied?: ClusterDocument;
  previous?: ClusterDocument;
  previousCloudConf?: string | null;
}

export interface CheckResult<Field extends RenderedField = never> extends Findings {
  /** Tests whether the cluster or an earlier revision has this hazard. A kind without it excuses none. */
  hadHazard?(hazard: Finding): boolean;
  /** The objects that others name or are rendered from. They are written before any kind's `objects`. */
  prerequisites: KubeObject[];
  objects: KubeObject[];
  /** The handling of those objects for which the agent has no rule of its own. */
  handling?: Handling[];
  rendered: Pick<Rendered, Field>;
  capacity?: Capacity;
}

/** Both sides are whole, so that one kind's impact can depend on another's values. */
export interface ImpactInput {
  /** Undefined where the agent has applied nothing, and `live` is all there is to compare with. */
  before: RenderedDocument | undefined;
  after: RenderedDocument;
  live: Observed | undefined;
  target: ReleaseAndGates;
  /** What the agent reports, where `target` is what the document states. The nodes act by this. */
  running: ReleaseAndGates;
  /** The node disruption policy, as the change leaves it. */
  policy: DisruptionPolicy;
}

export interface KindImpact {
  reasons: ImpactReason[];
  /** Nothing but white space makes this kind reboot the nodes. */
  whitespaceOnly?: boolean;
  /** What its reasons do to each pool, where that is not the same for all. */
  onPools?: { pool: string; effect: Effect }[];
}

/** What one imported object gives to the document, and what of it is left out. */
export interface ImportedObject {
  parts?: JsonObject;
  /** The cluster's name, where the object gives it away. */
  name?: unknown;
  omitted?: { path: string; reason: string }[];
}

/** What imports each kind of manifest, by `Kind.group`, or by `Kind` alone in the core group. */
export type ManifestReaders = Record<string, (object: JsonObject) => ImportedObject>;

/** An install-config, and what the installer makes of its platform's section. */
export interface InstallConfig {
  config: InstallSection;
  platform: RegisteredPlatform | undefined;
  installed: Installed;
  hasEdgePool: boolean;
  /** The fields of Infrastructure's status that the replica counts give. */
  topology: JsonObject;
}

/** The side of a managed kind that the hub and the CLI run. Every member is required, so that none is forgotten. */
export interface ManagedKind<Part extends ManagedPart = ManagedPart, Field extends RenderedField = never> {
  schemas: Record<Part, z.ZodOptional<z.ZodType>>;
  /** The parts are objects that an API server judges, and so a fault that was already there may stay. */
  ratchets: boolean;
  /** The parts that can be pasted from a cluster, each with the sections that are then dropped beside its header. */
  pasted: { [Key in Part]?: string[] };
  rules: Record<string, Rule>;
  /** The rule that a schema error is reported under, where this kind has one of its own for it. */
  ruleOfSchemaError(error: Finding): string | undefined;
  /** Runs every layer after the schema, and renders. It runs on each write, so it must be quick without its parts. */
  check(input: CheckInput): CheckResult<Field>;
  /** Those of its parts that the document manages. */
  managedParts(document: ClusterDocument): Part[];
  impact(input: ImpactInput): KindImpact;
  /** Those of its parts that can hold a credential, with each one hidden. The document may be unchecked. */
  redact(document: Pick<ClusterDocument, Part>): Pick<ClusterDocument, Part>;
  /** `shown` is the document that was rendered, with its secrets hidden. */
  redactRendered(rendered: Rendered, shown: ClusterDocument): Rendered;
  /** The parts that ask for what the cluster already has. */
  adopt(observed: Observed, current: ClusterDocument): { [Key in Part]: ClusterDocument[Key] };
  /** `objects` are all that is being imported, since one may name another. */
  manifestReaders(objects: unknown[]): ManifestReaders;
  /** The parts that the installer would make, defaults included. */
  fromInstallConfig(source: InstallConfig): JsonObject;
  /**
   * Runs once all files are read. Returns those of its parts that hold values which a document should not, with these
   * removed.
   */
  trimImport(parts: JsonObject): ImportedObject;
  /** What the manifest must let the agent read for its `AgentKind`'s `referenced` and `consulted`. */
  referenced(document: ClusterDocument, options: { sourceConfigMap?: string }): Ref[];
}

export function reason(effect: Effect, path: string, message: string, reversible = true): ImpactReason {
  return { effect, reversible, path, message };
}

export const STATE_UNKNOWN = reason(
  'none',
  '',
  "The cluster's present state is not known, so there is nothing to compare this with.",
);
