import { describeRef, KINDS, OBSERVED, type Ref, SOURCE_NAMESPACE } from '../../cluster/refs.ts';
import { textAt } from '../../json/value.ts';
import { NODE_FILES } from '../../nodes/policy.ts';
import { type AgentKind, type Read, sectionsOf, specIn } from '../agent-kind.ts';
import { BUNDLE_KEY, bundleNameIn, bundleRef, certificatesIn, PROXY, rangesNotInProxy, URL_FIELDS } from './objects.ts';

function liveBundle(read: Read): Ref[] {
  const name = bundleNameIn(read(PROXY));
  return name ? [bundleRef(name)] : [];
}

export const proxyAgent: AgentKind<'proxy' | 'trustBundle'> = {
  parts: ['proxy', 'trustBundle'],
  writes: [
    {
      kind: KINDS.proxy,
      operators: ['network', 'machine-config'],
      changesNodes: (live, next, read) =>
        rangesNotInProxy(live, read(OBSERVED.network)?.status).length > 0 ||
        [...URL_FIELDS, 'noProxy'].some((field) => textAt(live, 'spec', field) !== textAt(next, 'spec', field)),
    },
    {
      kind: KINDS.configMap,
      matches: ({ namespace, name }, bundle) =>
        namespace === SOURCE_NAMESPACE && name === bundleNameIn(specIn(bundle, KINDS.proxy)),
      blocks: [KINDS.proxy],
      operators: ['network'],
      nodeFile: NODE_FILES.trustBundle,
    },
  ],
  inputs: [PROXY],
  outputs: [],
  consulted: liveBundle,
  observe(read) {
    const certificates = certificatesIn(liveBundle(read).map(read)[0]);
    return {
      proxy: sectionsOf(read(PROXY), 'spec', 'status'),
      trustBundle: certificates ? { data: { [BUNDLE_KEY]: certificates } } : undefined,
    };
  },
  lagging({ parts, revision }, { proxy }) {
    if (!parts.includes('proxy') || !proxy?.status) return [];
    const { spec, status } = proxy;
    const inForce = textAt(status, 'noProxy')?.split(',') ?? [];
    const accepted =
      URL_FIELDS.every((field) => textAt(spec, field) === textAt(status, field)) &&
      (textAt(spec, 'noProxy')?.split(',') ?? []).every((entry) => inForce.includes(entry));
    const message = `The network operator has not accepted ${describeRef(PROXY)} of revision ${revision}.`;
    return accepted ? [] : [{ reason: 'ProxyNotAccepted', message }];
  },
};
