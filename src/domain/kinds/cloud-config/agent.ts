import { CLOUD_CONF, decodeFile, sourceNameIn } from '../../cloud-conf/source.ts';
import type { KubeObject, Observed } from '../../cluster/document.ts';
import { describeRef, KINDS, OBSERVED, type Ref, sourceConfigMap } from '../../cluster/refs.ts';
import { textAt } from '../../json/value.ts';
import { NODE_FILES } from '../../nodes/policy.ts';
import { traitsOfPlatform } from '../../platforms/traits.ts';
import { type AgentKind, type Read, sectionsOf } from '../agent-kind.ts';
import type { BundleContent } from '../bundle.ts';
import { CLOUD_OPERATORS } from '../infrastructure/agent.ts';
import { isSource, onNodes } from './objects.ts';

export const cloudConfigAgent: AgentKind<'cloudConfig'> = {
  parts: ['cloudConfig'],
  writes: [
    {
      kind: KINDS.configMap,
      matches: isSource,
      blocks: [KINDS.infrastructure],
      operators: CLOUD_OPERATORS,
      nodeFile: NODE_FILES.cloudConf,
      changesNodes(live, next, read) {
        const key = textAt(read(OBSERVED.infrastructure), 'spec', 'cloudConfig', 'key');
        return !key || fileIn(live, key) !== fileIn(next, key);
      },
    },
    // The rendered copy, which no operator reads.
    { kind: KINDS.configMap, operators: [], agentsOwn: true },
  ],
  inputs: [],
  outputs: [OBSERVED.kubeCloudConfig],
  referenced: liveSource,
  observe(read) {
    const [source] = liveSource(read);
    return { cloudConfig: source && sectionsOf(read(source), 'data', 'binaryData') };
  },
  lagging(bundle, live, read) {
    if (outputMatches(bundle, live, read) !== false) return [];
    const message = `cloud.conf in ${describeRef(OBSERVED.kubeCloudConfig)} differs from the one rendered for revision ${bundle.revision}.`;
    return [{ reason: 'CloudConfMismatch', message }];
  },
  // These operators' conditions do not change when they succeed.
  confirms: (bundle, live, read) =>
    outputMatches(bundle, live, read) ? ['config-operator', 'cloud-controller-manager'] : [],
};

function fileIn(configMap: KubeObject, key: string): string {
  return onNodes(textAt(configMap, 'data', key) ?? decodeFile(textAt(configMap, 'binaryData', key) ?? ''));
}

/** Undefined where there is nothing to compare. */
function outputMatches({ cloudConf, facts }: BundleContent, live: Observed, read: Read): boolean | undefined {
  const output = read(OBSERVED.kubeCloudConfig);
  // Behind this gate the ConfigMap holds the cloud controller manager's file instead.
  const gate = traitsOfPlatform(facts.platform).nodesGetCcmConfig;
  if (!output || cloudConf === null || (gate && live.featureGates?.[gate])) return undefined;
  return fileIn(output, CLOUD_CONF) === onNodes(cloudConf);
}

function liveSource(read: Read): Ref[] {
  const name = sourceNameIn(read(OBSERVED.infrastructure));
  return name ? [sourceConfigMap(name)] : [];
}
