// What fleetconf knows of one kind in `objects`. The agent's permissions, the bundle's handling, redaction and the impact
// all follow from this one declaration. A kind without one can still be delivered, and counts as a reboot.
import type { AddressUse } from '../../addresses/use.ts';
import type { ClusterDocument, KubeObject, Observed, ReleaseAndGates } from '../../cluster/document.ts';
import type { Findings } from '../../findings/finding.ts';
import type { Attachment } from '../../hosts/attachment.ts';
import type { JsonObject, Path } from '../../json/value.ts';
import type { Effect } from '../../model/constants.ts';
import type { Handling } from '../../model/objects.ts';
import type { NodeEntry } from '../../nodes/config.ts';
import type { ObjectRule } from './rules.ts';

/** In the order in which they are written. The parts' objects come after the `prerequisites`. */
export const STAGES = ['definitions', 'prerequisites', 'config', 'consumers'] as const;

export interface Consequence {
  effect: Effect;
  message: string;
  /** Something is lost that no later change brings back. */
  destroys?: boolean;
}

/** Takes a path within the object. Where one path can have several such faults, `subject` tells them apart. */
export type Note = (severity: keyof Findings, rule: ObjectRule, path: Path, message: string, subject?: string) => void;

/** A Secret or ConfigMap that an object names, and cannot work without. */
export interface Reference {
  kind: 'Secret' | 'ConfigMap';
  namespace: string;
  name: string;
  path: Path;
}

/** All that a check of one object by itself may read. */
export interface OwnContext extends NodeContext {
  target: ReleaseAndGates;
}

export interface CheckContext extends OwnContext {
  document: ClusterDocument;
  live?: Observed;
  previous?: ClusterDocument;
  /** The revision that the agent has applied, where that is not `previous`. */
  applied?: ClusterDocument;
}

/** A check that compares several objects of a document. */
export type SetCheck = (
  objects: readonly KubeObject[],
  noteOn: (object: KubeObject) => Note,
  context: CheckContext,
) => void;

/** What an object's place on the nodes may depend on. */
export interface NodeContext {
  /** The ConfigMap that the Proxy names. */
  trustedCA?: string;
}

/** A field is named by its path with dots. `*` stands for any key or index. */
export interface ObjectKind {
  group: string;
  kind: string;
  resource: string;
  namespaced?: true;
  /** The name of its only object, which every cluster has. */
  singleton?: string;
  /** The API server has it built in, so no CRD describes it. */
  builtIn?: true;
  /** Default: `config`. */
  stage?: (typeof STAGES)[number];
  /** What a change does, other than through `onNodes`. The longest field that holds the change decides. */
  effects?: Record<string, Consequence | null>;
  /** What `effects` cannot say, since it depends on the values. */
  consequenceOf?(before: KubeObject, after: KubeObject): Consequence | undefined;
  /** The same for an object that is new. */
  onCreate?(object: KubeObject): Consequence | undefined;
  onDelete?: Consequence;
  onNodes?: {
    /** The fields whose change may disrupt nodes, and the worst that it can do. */
    fields: string[];
    atWorst: Effect;
    /** What that worst change destroys for good. */
    destroys?: string;
    /** Undefined where this object does not reach the nodes. */
    entries(object: KubeObject, context: NodeContext): NodeEntry[] | undefined;
  };
  /** The ClusterOperators that react to a write. */
  operators?: string[];
  settles?: Handling['settles'];
  /** The fields that others write. They are never sent, so they are never drift. */
  unmanaged?: Path[];
  /** The fields in which a reference becomes a number. */
  numbers?: string[];
  /** The fields in which a block of one address from a pool is written without its prefix length. */
  bareAddresses?: string[];
  secrets?: (string | ((object: KubeObject) => Path[]))[];
  /** The object as the API server would store it. */
  normalise?(object: KubeObject): KubeObject;
  /** The object as a diff shows it. */
  readable?(object: KubeObject): JsonObject;
  /** It runs once for all the clusters that have this object and this context. */
  checkAlone?(object: KubeObject, note: Note, context: OwnContext): void;
  /** It runs for each cluster, since it reads the rest of the document or the report. */
  check?(object: KubeObject, note: Note, context: CheckContext): void;
  /** Gets all of the document's objects of this kind, if it has any. */
  checkAll?: SetCheck;
  /** Why the cluster would refuse this write, while it has `previous` and these `others` of the kind. */
  refusesChange?(
    object: KubeObject,
    previous: KubeObject | undefined,
    others: readonly KubeObject[],
  ): { path: Path; message: string } | undefined;
  addresses?(object: KubeObject): AddressUse[];
  attachments?(object: KubeObject): Attachment[];
  references?(object: KubeObject): Reference[];
  /** NMState enacts it on each selected node, and deleting it undoes nothing there. */
  enactedOnHosts?: true;
  /** A part of the object that the operator refuses to change once the nodes are installed. */
  fixedAtInstall?(object: KubeObject): JsonObject | undefined;
}
