// What MetalLB's kinds share: the checks of its webhooks, of the names by which its objects refer to each other, and of
// the nodes whose speakers act on them. MetalLB takes a change live, without restarting a pod.

import type { KubeObject } from '../../../cluster/document.ts';
import { groupOf, objectsIn } from '../../../cluster/object-list.ts';
import { readSelector, selectorsMeet, selectsLabels } from '../../../cluster/selector.ts';
import { quote, someOf, suggestion } from '../../../findings/wording.ts';
import { clipName, type ReportFault } from '../../../hosts/fault.ts';
import type { HostLayout } from '../../../hosts/layout.ts';
import { isOvnInterface } from '../../../hosts/nmstate.ts';
import { nodeNames } from '../../../hosts/report.ts';
import { memoised } from '../../../json/shared.ts';
import { listAt, objectsAt, type Path, sortedKeys, textAt, textsAt } from '../../../json/value.ts';
import type { CheckContext, Note, ObjectKind } from '../declaration.ts';

const GROUP = 'metallb.io';
export const METALLB_KIND = { group: GROUP, namespaced: true, stage: 'consumers' } satisfies Partial<ObjectKind>;
export const ADVERTISEMENTS = ['L2Advertisement', 'BGPAdvertisement'];
/** Selectors are compared in pairs, so only this many of a long list are read. */
const MOST_SELECTORS = 8;
const UNIQUE_LISTS = [
  ...['ipAddressPools', 'ipAddressPoolSelectors', 'nodeSelectors', 'peers', 'communities'].map((key) => ['spec', key]),
  ...['namespaces', 'namespaceSelectors', 'serviceSelectors'].map((key) => ['spec', 'serviceAllocation', key]),
];

export const metalLbObjects = (objects: readonly KubeObject[], ...kinds: string[]): KubeObject[] =>
  ofMetalLb(objects).filter((object) => kinds.includes(object.kind));

const ofMetalLb = memoised((objects: readonly KubeObject[]) => objects.filter((object) => groupOf(object) === GROUP));

/** Whether two advertisements or peers apply to the same node. One without selectors applies to every node. */
export function shareNodes(a: KubeObject, b: KubeObject): boolean {
  const [ofA = [], ofB = []] = [a, b].map((each) =>
    objectsAt(each, 'spec', 'nodeSelectors').slice(0, MOST_SELECTORS).map(readSelector),
  );
  return ofA.length === 0 || ofB.length === 0 || ofA.some((one) => ofB.some((other) => selectorsMeet(one, other)));
}

/** Checks what the webhooks ask of every MetalLB object. */
export function checkAdmission(object: KubeObject, note: Note, { document }: CheckContext): void {
  const all = objectsIn(document);
  const [home] = [
    ...metalLbObjects(all, 'MetalLB'),
    ...metalLbObjects(all, 'IPAddressPool', 'BGPPeer', ...ADVERTISEMENTS),
  ];
  const [own, wanted] = [object.metadata.namespace, home?.metadata.namespace];
  if (own && wanted && own !== wanted) {
    const message = `${home?.kind} ${home?.metadata.name} is in ${wanted}, and MetalLB takes objects only in the namespace where it runs. Put both there.`;
    note('errors', 'metallb-config', ['metadata', 'namespace'], message);
  }
  for (const path of UNIQUE_LISTS) {
    const entries = (listAt(object, ...path) ?? []).map((entry) => JSON.stringify(sortedKeys(entry)));
    if (new Set(entries).size < entries.length)
      note('errors', 'metallb-config', path, 'MetalLB refuses a list that has an entry twice. Remove the second.');
  }
}

const SKIPPED = 'MetalLB skips a name that it does not know';
const STALE = 'MetalLB takes no further change while that is missing';
/** The fields that name other objects, and what follows from a name that MetalLB lacks. */
const NAMING_FIELDS = [
  ['ipAddressPools', 'IPAddressPool', SKIPPED],
  ['peers', 'BGPPeer', SKIPPED],
  ['bfdProfile', 'BFDProfile', STALE],
  ['communities', 'Community', STALE],
] as const;

/** A document without any object of a kind leaves that kind to someone else, so it cannot lack a name of that kind. */
export function checkNames(object: KubeObject, note: Note, { document }: CheckContext): void {
  for (const [field, kind, result] of NAMING_FIELDS) {
    const known = metalLbObjects(objectsIn(document), kind)
      .flatMap((each): unknown[] => (kind === 'Community' ? objectsAt(each, 'spec', 'communities') : [each.metadata]))
      .flatMap((each) => textAt(each, 'name') ?? []);
    // A community with a colon is written as numbers.
    const unknown = [textAt(object, 'spec', field) ?? textsAt(object, 'spec', field)]
      .flat()
      .filter((name) => name && !name.includes(':') && !known.includes(name));
    if (known.length === 0 || unknown[0] === undefined) continue;
    const message = `The document has no ${kind} ${someOf(unknown.map(quote))}, and ${result}. ${suggestion(unknown[0], known)}.`;
    note('warnings', 'metallb-unannounced', ['spec', field], message);
  }
}

/** Returns the names of the nodes whose speakers act on an advertisement or a peer. */
export function speakersOf(object: KubeObject, { nodes }: HostLayout['known']): string[] {
  const selectors = objectsAt(object, 'spec', 'nodeSelectors').map(readSelector);
  return nodes
    .filter(({ labels }) => selectors.length === 0 || selectors.some((each) => selectsLabels(each, labels)))
    .map(({ name }) => name);
}

/** One list may serve several kinds of hardware, so it is at fault only if the nodes have none of its interfaces. */
function checkInterfaces(
  object: KubeObject,
  selected: ReadonlySet<string>,
  { known, networks }: HostLayout,
  report: ReportFault<Path>,
): void {
  const names = textsAt(object, 'spec', 'interfaces');
  if (names[0] === undefined || names.some(isOvnInterface) || known.isPartial) return;
  const own = networks.filter(({ nodes }) => nodes.some((name) => selected.has(name)));
  const present = new Set(
    own.flatMap(({ interfaces }) => interfaces.flatMap(({ name, state }) => (state === 'absent' ? [] : name))),
  );
  if (own.some((each) => !each.isReported || each.hasTemplates) || names.some((name) => present.has(name))) return;
  const message = `None of its nodes (${someOf([...selected], 3)}) has ${someOf(names.map(clipName))}, and no policy makes that there, so it announces nothing. ${suggestion(names[0], [...present], clipName)}.`;
  report('hazard-host-missing', 'report', ['spec', 'interfaces'], 'interfaces', message);
}

export function checkSpeakers(
  object: KubeObject,
  hosts: HostLayout,
  isSingleNode: boolean,
  report: ReportFault<Path>,
): void {
  const { nodes, isPartial } = hosts.known;
  const selectors = objectsAt(object, 'spec', 'nodeSelectors');
  const selected = speakersOf(object, hosts.known);
  const source = textAt(object, 'spec', 'sourceAddress');
  const isShared = selected.length > 1 || (isPartial && selectors.length === 0 && !isSingleNode);
  if (selected.length === 0 && !isPartial) {
    const message = `They match none of the nodes (${someOf(nodeNames(nodes), 3)}), so no speaker acts on this. Correct them, or label the nodes.`;
    report('node-selector-unmatched', 'assumption', ['spec', 'nodeSelectors'], 'nodeSelectors', message);
  } else if (source && isShared) {
    const message = `${selected.length > 1 ? `The nodes ${someOf(selected, 3)}` : 'All nodes'} would connect from ${clipName(source)}, and only one that has the address can. Remove sourceAddress, or select that node in nodeSelectors.`;
    report('hazard-host-address', 'assumption', ['spec', 'sourceAddress'], 'sourceAddress', message);
  } else {
    checkInterfaces(object, new Set(selected), hosts, report);
  }
}
