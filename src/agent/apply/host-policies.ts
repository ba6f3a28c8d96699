// Writing NMState policies takes several passes. Each waits for the one before it, since a node would otherwise get
// them in any order. A setting that leaves is first undone by the policy itself, and only then does the policy become
// what the bundle says, or get deleted.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { describeRef } from '../../domain/cluster/refs.ts';
import { desiredStateOf } from '../../domain/hosts/nmstate.ts';
import type { ReportedNode } from '../../domain/hosts/report.ts';
import { settingsOf } from '../../domain/hosts/settings.ts';
import {
  enactingNodes,
  freeToUndo,
  type HostOriginals,
  originalsFor,
  undoableIn,
  withUndone,
} from '../../domain/hosts/undo.ts';
import { fieldsOf, type JsonObject, mergePatch, ownValue, present, sameJson } from '../../domain/json/value.ts';
import type { Cause } from '../../domain/kinds/agent-kind.ts';
import type { HostStates } from '../kube/hosts.ts';
import { byEnactments, isInProgress } from '../status/settling.ts';
import type { ApplyStep } from './step.ts';
import type { Originals } from './undo.ts';

/**
 * The step of one NMState policy, with the live policy, the one in the applied revision, and the agent's record of it.
 */
interface PolicyStep {
  step: ApplyStep;
  live?: KubeObject;
  previous?: KubeObject;
  known?: Originals;
}

/** The policy as the step leaves it. */
const targetOf = ({ step, live }: PolicyStep): KubeObject | undefined =>
  step.deletes ? undefined : (step.next ?? (step.leaves ? live : step.wanted));

function awaiting(step: ApplyStep, what: string): Cause {
  return { reason: 'AwaitingHosts', message: `${describeRef(step.ref)} ${what}.` };
}

/** A waiting step records no original values, since the hosts may change before it is written. */
const waiting = (step: ApplyStep, what: string): ApplyStep => ({
  ...step,
  state: 'Waiting',
  awaits: awaiting(step, what),
  originals: undefined,
});

/** Where another policy made a setting on these nodes, takes the original value from that policy's record. */
function withInherited(
  fresh: HostOriginals,
  selected: readonly ReportedNode[],
  all: readonly PolicyStep[],
): HostOriginals {
  const records = all
    .filter(({ live }) => enactingNodes(live, selected).length === selected.length)
    .map(({ known }) => known?.hosts);
  const inherited = (key: string): HostOriginals[string] | undefined =>
    records.map((record) => ownValue(record, key)).find(Boolean);
  return Object.fromEntries(Object.entries(fresh).map(([key, own]) => [key, inherited(key) ?? own]));
}

/**
 * The hosts' original values, with those of the settings that this write is the first to make. A known original becomes
 * unknown if the nodes that the policy newly selects differ from it.
 */
function originalsAfter(
  { live, known }: PolicyStep,
  target: KubeObject,
  all: readonly PolicyStep[],
  { nodes }: HostStates,
): HostOriginals {
  const [had, has] = [enactingNodes(live, nodes), enactingNodes(target, nodes)];
  const joining = has.filter((node) => !had.includes(node));
  if (live && joining.length > 0 && joining.length === has.length) return originalsFor(undefined, target, joining);
  const ofJoining = live ? originalsFor(undefined, target, joining) : {};
  const kept = Object.entries(known?.hosts ?? {}).map(([key, original]) => {
    const agrees = sameJson(ownValue(ofJoining, key) ?? original, original);
    return [key, agrees ? original : { unknown: 'its nodes differed there' }];
  });
  const fresh = withInherited(originalsFor(live, target, has), has, all);
  // The known originals keep both their place in the order and their values.
  return { ...Object.fromEntries(kept), ...fresh, ...Object.fromEntries(kept) };
}

/** The keys of the settings that must be undone before the step. A setting that was taken out by hand is not among them. */
function keysToUndo(own: PolicyStep, all: readonly PolicyStep[], hosts: HostStates): string[] {
  const { live, known } = own;
  const target = targetOf(own);
  const nodes = enactingNodes(live, hosts.nodes).filter((node) => enactingNodes(target ?? live, [node]).length > 0);
  if (!live || nodes.length === 0) return [];
  const policies = all.flatMap((each) => targetOf(each) ?? []).filter((each) => enactingNodes(each, nodes).length > 0);
  const isOurs = (key: string): boolean => all.some((each) => ownValue(each.known?.hosts, key)?.undo);
  // Once an undo is written, the live policy no longer states those settings.
  const keys = [...new Set([...(known?.undoing ?? []), ...undoableIn(live, known?.hosts)])];
  return freeToUndo(keys, live, { policies, nodes, isOurs });
}

function undoStep({ step, live }: PolicyStep, desiredState: JsonObject, remembered: Originals): ApplyStep {
  const { labels, annotations } = fieldsOf(live?.metadata);
  const header = { ...step.wanted, metadata: { ...step.wanted.metadata, ...present({ labels, annotations }) } };
  const base = step.deletes ? { ...header, spec: live?.spec } : step.sent;
  return {
    ...step,
    state: 'Differs',
    sent: { ...base, spec: { ...fieldsOf(base.spec), desiredState } },
    paths: ['spec.desiredState'],
    deletes: false,
    patches: false,
    reboots: true,
    unforeseen: true,
    thenAwaits: awaiting(step, 'waits for the nodes to undo what has left it'),
    originals: { remembered, settled: remembered },
  };
}

function planPolicy(own: PolicyStep, all: readonly PolicyStep[], hosts: HostStates): ApplyStep {
  const { step, live, known } = own;
  const target = targetOf(own);
  const undoing = keysToUndo(own, all, hosts);
  const originals = target && step.state === 'Differs' ? originalsAfter(own, target, all, hosts) : (known?.hosts ?? {});
  const record = step.originals?.remembered ?? known;
  if (live && record && undoing.length > 0) {
    const undos = Object.entries(originals).flatMap(([key, { undo }]) => (undo && undoing.includes(key) ? [undo] : []));
    const desiredState = withUndone(desiredStateOf(target), undos, enactingNodes(live, hosts.nodes));
    const isWritten = known?.undoing && sameJson(mergePatch(desiredStateOf(live), desiredState), desiredStateOf(live));
    if (!isWritten) return undoStep(own, desiredState, { ...record, hosts: originals, undoing });
    const unsettled = byEnactments(live, hosts);
    const why = unsettled?.hasFailed ? 'that has failed' : unsettled?.cause;
    if (unsettled) return waiting(step, `waits for the nodes to undo what has left it, and ${why}`);
  }
  if (!step.originals) return { ...step, reboots: step.reboots && !step.deletes };
  // Another policy may be about to take a setting over.
  const stated = new Set(all.flatMap((each) => [...settingsOf(desiredStateOf(targetOf(each))).keys()]));
  const remaining = Object.fromEntries(Object.entries(originals).filter(([key]) => stated.has(key)));
  const { remembered, settled } = step.originals;
  return {
    ...step,
    originals: {
      remembered: { ...remembered, hosts: originals },
      settled: { ...settled, hosts: remaining, undoing: undefined },
    },
  };
}

/**
 * Plans the NMState policies together. `all` are in the order of their writes. Only a new revision undoes settings on
 * the hosts; a repair of drift just writes the policy.
 */
export function planPolicies(all: readonly PolicyStep[], hosts: HostStates, isNew: boolean): ApplyStep[] {
  let earlier: string | undefined;
  return all.map((own) => {
    const { live, previous } = own;
    if (own.step.state !== 'Differs' && own.step.state !== 'Unchanged') return own.step;
    if (hosts.problem && (own.step.state === 'Differs' || own.known?.undoing))
      return { ...own.step, state: 'Failed', problem: hosts.problem };
    const step = isNew ? planPolicy(own, all, hosts) : own.step;
    const awaited = earlier;
    const isOnItsWay =
      isNew &&
      live &&
      !sameJson(previous?.spec, step.wanted.spec) &&
      enactingNodes(live, hosts.nodes).length > 0 &&
      byEnactments(live, hosts);
    if (step.state !== 'Unchanged' || isOnItsWay) earlier ??= step.ref.name;
    if (step.state !== 'Differs' || (!isNew && !live)) return step;
    if (awaited && isNew) return waiting(step, `waits until the nodes have the policy ${awaited}`);
    const editsSpec = live && !step.deletes && step.paths.some((path) => path.startsWith('spec'));
    return editsSpec && isInProgress(live)
      ? waiting(step, 'is in progress, and NMState refuses an edit until that ends')
      : step;
  });
}
