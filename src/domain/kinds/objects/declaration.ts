// A document's `objects` may be manifests of any kind. What fleetconf knows of a kind is one `ObjectKind`, its
// declaration, and `known/` has them all. The agent's permissions, the bundle's handling, redaction and the impact all
// follow from the declaration. A kind without one can still be delivered, and any change to it counts as a reboot.
//
// Most checks are not in the declarations. A kind contributes to three models (`onNodes`, `attachments` and
// `addresses`), and the checks of each model then cover every kind.

import type { AddressUse } from '../../addresses/uses.ts';
import type { ClusterDocument, KubeObject, Observed, ReleaseAndGates } from '../../cluster/document.ts';
import type { Findings } from '../../findings/finding.ts';
import type { Attachment } from '../../hosts/model.ts';
import { isObject, type JsonObject, omit, type Path, textAt, valueAt } from '../../json/value.ts';
import type { Effect } from '../../model/constants.ts';
import type { Handling } from '../../model/objects.ts';
import type { NodeEntry } from '../../nodes/config.ts';
import type { ObjectRule } from './rules.ts';

/** The stages in the order in which the agent writes them. The parts' objects come after the `prerequisites`. */
export const STAGES = ['definitions', 'prerequisites', 'config', 'consumers'] as const;

/** What a change does to the cluster, for the plan to show. */
export interface Consequence {
  effect: Effect;
  message: string;
  /** The change loses something that no later change brings back. */
  destroys?: boolean;
}

/** Records a finding at a path within an object. `subject` tells several faults at one path apart. */
export type Note = (severity: keyof Findings, rule: ObjectRule, path: Path, message: string, subject?: string) => void;
export type NoteOn = (object: KubeObject) => Note;

/** A `Note` whose severity and rule are already chosen. */
export type ReportAt = (path: Path, message: string, subject?: string) => void;

/** The paths that the result takes are relative to `within`. */
export function reporter(note: Note, severity: keyof Findings, rule: ObjectRule, within: Path = []): ReportAt {
  return (path, message, subject) => note(severity, rule, [...within, ...path], message, subject);
}

/** A Secret or ConfigMap that an object names, and cannot work without. */
interface Reference {
  kind: 'Secret' | 'ConfigMap';
  namespace: string;
  name: string;
  path: Path;
}

/** Reads the reference in a field of the form `{name: …}`. The result is empty where the field is unset. */
export function referenceAt(object: KubeObject, path: Path, kind: Reference['kind'], namespace: string): Reference[] {
  const name = textAt(valueAt(object, path), 'name');
  return name ? [{ kind, namespace, name, path: [...path, 'name'] }] : [];
}

/** What a kind's entries on the nodes may depend on, apart from the object. */
export interface NodeContext {
  /** The ConfigMap that the Proxy names. */
  trustedCA?: string;
}

/** All that `checkAlone` may read, apart from the object. */
export interface AloneContext extends NodeContext {
  target: ReleaseAndGates;
}

export interface CheckContext extends AloneContext {
  document: ClusterDocument;
  live?: Observed;
  previous?: ClusterDocument;
  /** The revision that the agent has applied, where that is not `previous`. */
  applied?: ClusterDocument;
}

/** A check that compares several objects of a document. */
export type SetCheck = (objects: readonly KubeObject[], noteOn: NoteOn, context: CheckContext) => void;

/** A field is named by its path with dots, in which `*` stands for any key or index. */
export interface ObjectKind {
  group: string;
  kind: string;
  resource: string;
  /** What a change does, in one line for the table in docs/objects.md. */
  summary: string;
  namespaced?: true;
  /** For a kind of which every cluster has exactly one object: that object's name. */
  singleton?: string;
  /** The kind is built into the API server, so no CRD describes it. */
  builtIn?: true;
  /** Default: `config`. */
  stage?: (typeof STAGES)[number];
  /**
   * What a change of each field does, other than through `onNodes`. The longest field that holds the change decides,
   * and null means that it does nothing.
   */
  effects?: Record<string, Consequence | null>;
  /** What a change does where that depends on the values, so that `effects` cannot say it. */
  consequenceOf?(before: KubeObject, after: KubeObject): Consequence | undefined;
  /** Like `consequenceOf`, for an object that is new. */
  onCreate?(object: KubeObject): Consequence | undefined;
  onDelete?: Consequence;
  onNodes?: {
    /** The fields whose change may disrupt nodes, and the worst that it can do. */
    fields: string[];
    atWorst: Effect;
    /** What that worst change destroys for good. */
    destroys?: string;
    /** Returns what the object gives the nodes, or undefined if it does not reach them. */
    entries(object: KubeObject, context: NodeContext): NodeEntry[] | undefined;
  };
  /** The ClusterOperators that react to a write. */
  operators?: string[];
  /** How the agent sees that a write has taken effect. */
  settles?: Handling['settles'];
  /** The fields that other controllers write. The agent never sends them, so they are never drift. */
  unmanaged?: Path[];
  /** The fields in which a profile's reference is filled in as a number. */
  numbers?: string[];
  /** The fields in which a block of one address from a pool is written without its prefix length. */
  bareAddresses?: string[];
  /** The fields that hold secrets, or functions that find them. */
  secrets?: (string | ((object: KubeObject) => Path[]))[];
  /** Returns the object as the API server would store it. */
  normalise?(object: KubeObject): KubeObject;
  /** Returns the object as a diff shows it. */
  readable?(object: KubeObject): JsonObject;
  /** Checks one object by itself. It runs once for all the clusters that have this object and this context. */
  checkAlone?(object: KubeObject, note: Note, context: AloneContext): void;
  /** Checks one object against the rest of the document or the agent's report. It runs for each cluster. */
  check?(object: KubeObject, note: Note, context: CheckContext): void;
  /** Compares the document's objects of this kind with each other, if it has any. */
  checkAll?: SetCheck;
  /** Tells why the cluster would refuse this write while it still has `previous` and these `others` of the kind. */
  refusesChange?(
    object: KubeObject,
    previous: KubeObject | undefined,
    others: readonly KubeObject[],
  ): { path: Path; message: string } | undefined;
  addresses?(object: KubeObject): AddressUse[];
  attachments?(object: KubeObject): Attachment[];
  references?(object: KubeObject): Reference[];
  /** NMState enacts the object on each selected node, and deleting the object undoes nothing there. */
  enactedOnHosts?: true;
  /** Returns the settings that the operator refuses to change once the nodes are installed. */
  fixedAtInstall?(object: KubeObject): JsonObject | undefined;
}

/** Whether `path` is a declaration's field, or lies within it. */
export function liesInField(path: Path, field: string | Path): boolean {
  const steps = typeof field === 'string' ? field.split('.') : field.map(String);
  return steps.length <= path.length && steps.every((step, i) => step === '*' || step === String(path[i]));
}

/** Returns a copy without one field, and without the objects that this leaves empty. */
export function withoutPath<Value extends JsonObject>(value: Value, [step, ...rest]: Path): Value {
  const key = String(step);
  const child = valueAt(value, [key]);
  if (rest.length === 0) return omit(value, [key]) as Value;
  if (!isObject(child) || valueAt(child, rest) === undefined) return value;
  const kept = withoutPath(child, rest);
  return (Object.keys(kept).length > 0 ? { ...value, [key]: kept } : omit(value, [key])) as Value;
}
