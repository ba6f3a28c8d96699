// A step is one object of a bundle within a pass: what to send, what that does to the nodes, and how far it has got.
// The hub predicts the effect on the nodes for each revision. The agent does so too, for what the hub cannot foresee,
// such as a repair of drift.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { describeRef, OBSERVED, type Ref } from '../../domain/cluster/refs.ts';
import { isWithinPath, textAt, valueAt } from '../../domain/json/value.ts';
import type { Cause, Read, WriteRule } from '../../domain/kinds/agent-kind.ts';
import { MACHINE_CONFIG } from '../../domain/kinds/agent-registry.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import { disruptionPolicy, MACHINE_CONFIGURATION } from '../../domain/nodes/policy.ts';
import { targetOf } from '../../domain/releases/releases.ts';
import type { SyncProblem } from '../diagnostics.ts';
import type { Originals } from './undo.ts';

export interface ApplyStep {
  ref: Ref;
  rule: WriteRule;
  wanted: KubeObject;
  /** The object has left the bundle, and `wanted` is only its header. */
  leaves?: boolean;
  deletes?: boolean;
  /** What an apply would send. */
  sent: KubeObject;
  /** The fields that stay although the document no longer sets them. */
  retained: string[];
  state: 'Unchanged' | 'Differs' | 'Applied' | 'Failed' | 'Skipped' | 'Waiting';
  awaits?: Cause;
  /** Set where this write is only a first stage. It says what the step waits for afterwards. */
  thenAwaits?: Cause;
  paths: string[];
  problem?: SyncProblem;
  /** Who else has written the fields that differ. */
  managers: string[];
  /** The live object as the write would leave it. */
  next?: KubeObject;
  /** The write needs a JSON patch to `next`, since an apply cannot remove a field that another manager co-owns. */
  patches?: boolean;
  /** The write puts back original values, which the document does not state. */
  restores?: boolean;
  /**
   * The hub may not have foreseen the write's effect, as it restores original values or overwrites ones that it found.
   */
  unforeseen?: boolean;
  /** The write gives the nodes a new config. */
  changesNodes?: boolean;
  /** The write may reboot, drain or reconfigure the nodes. */
  reboots?: boolean;
  needsNodesDone?: boolean;
  /** What to remember before the write, and after it. */
  originals?: { remembered: Originals; settled: Originals };
}

/** The cluster has what the step asks for, whether or not that took a write. */
export const isDone = ({ state }: Pick<ApplyStep, 'state'>): boolean => state === 'Applied' || state === 'Unchanged';

export const differing = (steps: readonly ApplyStep[]): ApplyStep[] => steps.filter(({ state }) => state === 'Differs');

export function awaitingDeletion(ref: Ref): Pick<ApplyStep, 'state' | 'awaits'> {
  const message = `${describeRef(ref)} is being deleted, and waits for its finalizers.`;
  return { state: 'Waiting', awaits: { reason: 'AwaitingDeletion', message } };
}

export const problemsOf = (steps: ApplyStep[]): SyncProblem[] => steps.flatMap(({ problem }) => problem ?? []);

/** The steps that will give the nodes a new config. */
export const forNodes = (steps: ApplyStep[]): ApplyStep[] =>
  differing(steps).filter(({ changesNodes }) => changesNodes);

interface OnNodes {
  changesNodes: boolean;
  reboots: boolean;
}

/** Whether a change of this file drains or reboots nodes, by the cluster's live node disruption policy. */
export function disruptsFor(file: string, read: Read): boolean {
  const release = textAt(read(OBSERVED.clusterVersion), 'status', 'desired', 'version');
  const target = targetOf({ release, featureSet: textAt(read(OBSERVED.featureGate), 'spec', 'featureSet') });
  return disruptsNodes(
    disruptionPolicy(read(MACHINE_CONFIGURATION), target).actionFor({ type: 'file', name: file }).effect,
  );
}

/** What a write of a part's object does to the nodes, by the agent's own rule for that part. */
export function onNodesOfPart(rule: WriteRule, live: KubeObject, next: KubeObject, read: Read): OnNodes {
  const { nodeFile, operators } = rule;
  const changesNodes =
    rule.changesNodes?.(live, next, read) ?? (Boolean(nodeFile) || operators.includes(MACHINE_CONFIG));
  return { changesNodes, reboots: changesNodes && (!nodeFile || disruptsFor(nodeFile, read)) };
}

/**
 * What a write does to the nodes, by the bundle's handling. `versions` are the object before and after the write, where
 * it exists. Without `paths`, the object is created or deleted.
 */
export function onNodesByHandling({ handling }: WriteRule, versions: KubeObject[], paths?: string[]): OnNodes {
  const changes = (field: string): boolean =>
    versions.some((version) => valueAt(version, field.split('.')) !== undefined) &&
    (paths?.some((path) => isWithinPath(path, field) || isWithinPath(field, path)) ?? true);
  const isInert = paths?.every((path) => path.startsWith('metadata.annotations.fleetconf/')) ?? false;
  return {
    changesNodes: !isInert && Boolean(handling?.reachesNodes),
    reboots: !isInert && (handling?.disrupts ?? []).some((field) => field === '' || changes(field)),
  };
}
