// Predicts what a change of an NMState policy undoes on the hosts, and whether a rollback could undo the change itself.
// The agent uses the same functions (`hosts/undo.ts`) on the same node states, so the two agree.

import type { KubeObject, Observed } from '../../cluster/document.ts';
import { identityOf, objectsIn } from '../../cluster/object-list.ts';
import type { Findings } from '../../findings/finding.ts';
import { someOf } from '../../findings/wording.ts';
import { desiredStateOf, interfaceKey } from '../../hosts/nmstate.ts';
import { nodeNames, type ReportedNode, reportedNodes } from '../../hosts/report.ts';
import { settingsOf } from '../../hosts/settings.ts';
import { enactingNodes, freeToUndo, originalsFor } from '../../hosts/undo.ts';
import { formatPath, objectAt, objectsAt, sameJson } from '../../json/value.ts';
import type { Effect } from '../../model/constants.ts';
import type { CheckInput } from '../kind.ts';
import { fateOf, indexed, isInCluster, type ObjectChange } from './cluster-objects.ts';
import type { Consequence } from './declaration.ts';
import { declarationOf, pathOf } from './known/index.ts';
import { objectFinding } from './rules.ts';

const isPolicy = (object: KubeObject): boolean => Boolean(declarationOf(object)?.enactedOnHosts);
const namesOf = (nodes: readonly ReportedNode[]): string => someOf(nodeNames(nodes));

/** Lists settings by their keys. Several fields of one interface are named together. */
function inShort(keys: readonly string[]): string {
  const ownerOf = (key: string): string | undefined => /^\S+ of (.+)$/.exec(key)?.[1];
  const names = keys.map((key) => {
    const isOneOfMany = ownerOf(key) && keys.some((other) => other !== key && ownerOf(other) === ownerOf(key));
    return isOneOfMany ? `the settings of ${ownerOf(key)}` : key;
  });
  return someOf([...new Set(names)], 10);
}

const irreversible = (why: string): Consequence[] => [
  { effect: 'nodes-network', destroys: true, message: `A rollback cannot take this off the hosts: ${why}.` },
];

/** Says so if a rollback could not undo this change on the hosts. */
function rollbackConsequences({ object, previous }: ObjectChange, live: Observed | undefined): Consequence[] {
  const stated = settingsOf(desiredStateOf(previous));
  const isSameSelector = sameJson(objectAt(previous, 'spec', 'nodeSelector'), objectAt(object, 'spec', 'nodeSelector'));
  if (isSameSelector && [...settingsOf(desiredStateOf(object)).keys()].every((key) => stated.has(key))) return [];
  const nodes = reportedNodes(live);
  if (!nodes) return irreversible("the agent has not reported the nodes' interfaces");
  if (live?.hosts?.omitted) return irreversible(`the agent's report leaves out ${live.hosts.omitted} of the nodes`);
  const [had, has] = [enactingNodes(previous, nodes), enactingNodes(object, nodes)];
  const joining = has.filter((node) => !had.includes(node));
  if (previous && joining.length > 0) return irreversible(`the earlier nodeSelector leaves out ${namesOf(joining)}`);
  const unknown = Object.entries(originalsFor(previous, object, has)).filter(([, original]) => original.unknown);
  const why = unknown[0]?.[1].unknown;
  return why
    ? irreversible(`${someOf(unknown.filter(([, each]) => each.unknown === why).map(([key]) => key))}, since ${why}`)
    : [];
}

/** Returns the settings that the agent undoes for this change, on which nodes, and the policies that stay there. */
function undoOf(
  { identity, object, previous, fate }: ObjectChange,
  changes: readonly ObjectChange[],
  live: Observed | undefined,
): { undone: string[]; nodes: ReportedNode[]; policies: KubeObject[] } {
  const undoableOf = (id: string): string[] => live?.managedObjects?.[id]?.undoable ?? [];
  const had = enactingNodes(previous, reportedNodes(live) ?? []);
  const nodes = fate ? had : enactingNodes(object, had);
  const policies = changes
    .filter((each) => !each.fate && isPolicy(each.object))
    .map((each): KubeObject => each.object)
    .filter((each) => nodes.length === 0 || enactingNodes(each, nodes).length > 0);
  const isOurs = (key: string): boolean => changes.some((each) => undoableOf(each.identity).includes(key));
  const undoesNothing = fate === 'stays' || (previous && nodes.length === 0);
  const undone = undoesNothing ? [] : freeToUndo(undoableOf(identity), previous ?? object, { policies, nodes, isOurs });
  return { undone, nodes, policies };
}

/** Says which of the settings that leave a policy are undone, and which stay on the hosts. */
function undoConsequences(
  change: ObjectChange,
  changes: readonly ObjectChange[],
  live: Observed | undefined,
): Consequence[] {
  const { previous } = change;
  const { undone, nodes, policies } = undoOf(change, changes, live);
  const stated = new Set(policies.flatMap((each) => [...settingsOf(desiredStateOf(each)).keys()]));
  const settings = [...settingsOf(desiredStateOf(previous)).values()];
  const left = settings.filter(
    ({ key, parent }) =>
      !parent && !stated.has(key) && !stated.has(`removal of ${key}`) && !key.startsWith('removal of'),
  );
  const kept = left
    .filter((each) => !undone.some((key) => key === each.key || key.endsWith(` of ${each.interface}`)))
    .map(({ key }) => key);
  // The report tells what the agent has added only once the cluster has the policy.
  const isPending = previous && !isInCluster(previous, live);
  const others = (reportedNodes(live) ?? []).filter(({ name }) => !nodes.some((node) => node.name === name));
  const deselected = enactingNodes(previous, others);
  // An earlier nodeSelector may have reached these nodes.
  const leftBehind = others.filter(
    (node) =>
      objectsAt(node.network, 'interfaces').some((entry) => undone.includes(interfaceKey(entry))) &&
      !changes.some(({ object }) => isPolicy(object) && enactingNodes(object, [node]).length > 0),
  );
  const consequences: Consequence[] = [];
  const say = (effect: Effect, message: string): number => consequences.push({ effect, message });
  if (undone.length > 0) {
    const message = `The nodes first undo ${inShort(undone)}. What the policy added is made absent, and what it changed gets its earlier value.`;
    say('nodes-network', message);
  }
  if (kept.length > 0 && isPending)
    say('nodes-network', `The nodes first undo whatever the agent has given them of ${inShort(kept)}.`);
  else if (kept.length > 0)
    say(
      'none',
      `The hosts keep ${inShort(kept)}: the agent did not see the policy add that, or something else needs it. To remove it, write state: absent.`,
    );
  if (deselected.length > 0)
    say('none', `It no longer selects ${namesOf(deselected)}, where all that it has set up stays.`);
  else if (leftBehind.length > 0)
    say('none', `It does not select ${namesOf(leftBehind)}, so the same interfaces stay there.`);
  return consequences;
}

export function hostConsequences(
  change: ObjectChange,
  changes: readonly ObjectChange[],
  live: Observed | undefined,
): Consequence[] {
  if (!isPolicy(change.object)) return [];
  return [...undoConsequences(change, changes, live), ...(change.fate ? [] : rollbackConsequences(change, live))];
}

/** The agent knows nothing of pod networks, so only the hub can tell that an undo would remove one's interface. */
export function checkUndone({ document, previous, applied, live }: CheckInput, findings: Findings): void {
  const had = indexed(objectsIn(applied ?? previous).filter(isPolicy));
  if (had.size === 0 || document.mode === 'observe') return;
  const wanted = indexed(objectsIn(document).filter(isPolicy));
  const changes = [...new Map([...had, ...wanted])].map(([identity, object]): ObjectChange => {
    const fate = wanted.has(identity) ? undefined : fateOf(object, live);
    return { identity, object, previous: had.get(identity), fate };
  });
  // If a policy that stays has the same setting, the pods may be meant for that policy's nodes.
  const stated = new Set([...wanted.values()].flatMap((policy) => [...settingsOf(desiredStateOf(policy)).keys()]));
  const leaving = new Map(
    changes
      .filter(({ object, previous: was, fate }) => fate || !sameJson(was, object))
      .flatMap((change) =>
        undoOf(change, changes, live).undone.map((key) => [key, change.object.metadata.name] as const),
      )
      .filter(([key]) => !stated.has(key)),
  );
  for (const object of leaving.size > 0 ? objectsIn(document) : []) {
    for (const { path, localnet, interface: name } of declarationOf(object)?.attachments?.(object) ?? []) {
      const key = localnet ? `mapping ${localnet}` : interfaceKey({ name });
      if (!leaving.has(key)) continue;
      const message = `It needs the ${key}, which leaves policy ${leaving.get(key)} and so is taken off the nodes. Keep it in a policy, or remove this network too.`;
      const at = formatPath([pathOf(object), ...path]);
      findings.errors.push(objectFinding('hazard-host-missing', at, message, `${identityOf(object)} loses ${key}`));
    }
  }
}
