// MetalLB's advertisements and peers against the nodes whose speakers act on them.
import { readSelector, selectsLabels } from '../cluster/label-selector.ts';
import { someOf, suggestion } from '../findings/wording.ts';
import { objectsAt, type Path, textAt, textsAt } from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';
import { type Fault, named } from './fault.ts';
import type { Hosts } from './layout.ts';
import { isOvnInterface } from './policy.ts';

/** One list may serve several kinds of hardware, so only a list of which the nodes have nothing is at fault. */
function checkInterfaces(object: KubeObject, selected: ReadonlySet<string>, { known, networks }: Hosts): Fault<Path>[] {
  const names = textsAt(object, 'spec', 'interfaces');
  if (names[0] === undefined || names.some(isOvnInterface) || known.isPartial) return [];
  const own = networks.filter(({ nodes }) => nodes.some((name) => selected.has(name)));
  const present = new Set(
    own.flatMap(({ interfaces }) => interfaces.flatMap(({ name, state }) => (state === 'absent' ? [] : name))),
  );
  if (own.some((each) => !each.isReported || each.hasTemplates) || names.some((name) => present.has(name))) return [];
  const message = `None of its nodes (${someOf([...selected], 3)}) has ${someOf(names.map(named))}, and no policy makes that there, so it announces nothing. ${suggestion(names[0], [...present], named)}.`;
  return [{ rule: 'hazard-host-missing', basis: 'report', at: ['spec', 'interfaces'], subject: 'interfaces', message }];
}

/** The names of the nodes that act on it. */
export function speakersOf(object: KubeObject, { nodes }: Hosts['known']): string[] {
  const selectors = objectsAt(object, 'spec', 'nodeSelectors').map(readSelector);
  return nodes
    .filter(({ labels }) => selectors.length === 0 || selectors.some((each) => selectsLabels(each, labels)))
    .map(({ name }) => name);
}

export function checkSpeakers(object: KubeObject, hosts: Hosts, isSingleNode: boolean): Fault<Path>[] {
  const { nodes, isPartial } = hosts.known;
  const selectors = objectsAt(object, 'spec', 'nodeSelectors');
  const selected = speakersOf(object, hosts.known);
  const warning = (rule: Fault['rule'], field: string, message: string): Fault<Path>[] => [
    { rule, basis: 'assumption', at: ['spec', field], subject: field, message },
  ];
  if (selected.length === 0 && !isPartial) {
    const message = `They match none of the nodes (${someOf(
      nodes.map(({ name }) => name),
      3,
    )}), so no speaker acts on this. Correct them, or label the nodes.`;
    return warning('node-selector-unmatched', 'nodeSelectors', message);
  }
  const source = textAt(object, 'spec', 'sourceAddress');
  const isShared = selected.length > 1 || (isPartial && selectors.length === 0 && !isSingleNode);
  if (!source || !isShared) return checkInterfaces(object, new Set(selected), hosts);
  const message = `${selected.length > 1 ? `The nodes ${someOf(selected, 3)}` : 'All nodes'} would connect from ${named(source)}, and only one that has the address can. Remove sourceAddress, or select that node in nodeSelectors.`;
  return warning('hazard-host-address', 'sourceAddress', message);
}
