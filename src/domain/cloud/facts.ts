import type { ClusterDocument } from '../document.ts';
import type { Finding } from '../finding.ts';
import { isObject, valueAt } from '../json.ts';
import type { InstallFacts } from '../protocol.ts';
import { textAt } from '../read.ts';
import { quote } from '../wording.ts';

type Infrastructure = ClusterDocument['infrastructure'];

export const DEFAULT_AZURE_CLOUD = 'AzurePublicCloud';

const FACTS = [
  { fact: 'platform', label: 'platform', field: 'type' },
  { fact: 'azureCloud', label: 'Azure cloud', field: 'azure.cloudName' },
  { fact: 'awsRegion', label: 'AWS region', field: 'aws.region' },
] as const;

/** The operators go by the status. The spec stands in for a document that has none. */
export function platformOf(infrastructure: Infrastructure): string | undefined {
  return (
    textAt(infrastructure, 'status', 'platformStatus', 'type') ||
    textAt(infrastructure, 'status', 'platform') ||
    textAt(infrastructure, 'spec', 'platformSpec', 'type')
  );
}

export function installFacts(infrastructure: Infrastructure): InstallFacts {
  const platform = platformOf(infrastructure);
  if (!platform) return {};
  const azure = valueAt(infrastructure, ['status', 'platformStatus', 'azure']);
  if (platform === 'Azure' && isObject(azure)) {
    return { platform, azureCloud: textAt(azure, 'cloudName') || DEFAULT_AZURE_CLOUD };
  }
  const awsRegion = textAt(infrastructure, 'status', 'platformStatus', 'aws', 'region');
  return platform === 'AWS' && awsRegion ? { platform, awsRegion } : { platform };
}

/** A fact that either side leaves unstated is no mismatch. */
export function checkFacts(wanted: InstallFacts, live: InstallFacts): Finding[] {
  return FACTS.filter(({ fact }) => wanted[fact] && live[fact] && wanted[fact] !== live[fact]).map(
    ({ fact, label, field }) => ({
      layer: 'change',
      rule: 'install-fact',
      path: `infrastructure.status.platformStatus.${field}`,
      message:
        `The document gives the ${label} as ${quote(String(wanted[fact]))}, but the cluster was installed with ` +
        `${quote(String(live[fact]))}, which cannot change. Correct the document, or check that it is meant for this cluster.`,
    }),
  );
}
