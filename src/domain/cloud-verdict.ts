import { checkCloudChange } from './cloud/change.ts';
import { findCredentials } from './cloud/credentials.ts';
import { renderCloud } from './cloud/render.ts';
import { decodeBase64, redactCloudConfig } from './cloud/secrets.ts';
import type { ClusterDocument, Observed, Target } from './document.ts';
import type { Finding, Findings } from './finding.ts';
import { objectAt } from './read.ts';
import { memberOf } from './sort-findings.ts';

interface CloudHistory {
  live?: Observed;
  applied?: ClusterDocument;
  previous?: ClusterDocument;
  previousCloudConf?: string | null;
}

interface CloudVerdict extends Findings {
  /** Tests whether the cluster or an earlier revision has this very hazard. */
  hadHazard(hazard: Finding): boolean;
  cloudConf: string | null;
  ccmConf: string | null;
}

/** Every layer after the schema, for Infrastructure and the cloud config. */
export function cloudVerdict(document: ClusterDocument, history: CloudHistory, target: Target): CloudVerdict {
  const { live, applied, previous } = history;
  const { errors, warnings, cloudConf, ccmConf } = renderCloud(document, target);
  const reported = live && cloudPartsOf(live);
  const baseline = [reported, applied, previous].find((source) => source?.infrastructure);
  const changes = baseline ? checkCloudChange(baseline, document) : [];

  let sources: ((hazard: Finding) => boolean)[] | undefined;
  return {
    errors: [...errors, ...changes],
    warnings,
    hadHazard(hazard: Finding): boolean {
      sources ??= [previous, applied, reported].flatMap((source) =>
        source ? hazardsOf(source, document, target) : [],
      );
      return sources.some((has) => has(hazard));
    },
    cloudConf: keptCloudConf(cloudConf, history, target),
    ccmConf,
  };
}

/** What a report holds that the cloud renderers read, as a document. */
export function cloudPartsOf(live: Observed): ClusterDocument {
  return {
    infrastructure: objectAt(live, 'infrastructure'),
    cloudConfig: objectAt(live, 'cloudConfig'),
  };
}

/**
 * Where this version renders both revisions alike, no input of stage 1 has changed. The stored bytes then stand,
 * even if an older version wrote them otherwise, since one changed byte reboots every node.
 */
function keptCloudConf(
  fresh: string | null,
  { previous, previousCloudConf }: CloudHistory,
  target: Target,
): string | null {
  if (!previous || previousCloudConf === undefined || previousCloudConf === fresh || fresh === null) return fresh;
  return renderCloud(previous, target).cloudConf === fresh ? previousCloudConf : fresh;
}

function hazardsOf(earlier: ClusterDocument, document: ClusterDocument, target: Target): (hazard: Finding) => boolean {
  // An edit elsewhere in a file moves a hazard to another line without making it a new one.
  const anywhere = (hazard: Finding): Finding => ({
    ...hazard,
    message: `${hazard.path} ${hazard.message.replace(/^Line \d+/, '')}`,
  });
  const had = memberOf(renderCloud(earlier, target).errors.map(anywhere));
  // A message never quotes a credential, so it cannot tell a new one from the old.
  const known = new Set(credentialsOf(earlier));
  const noNewCredential = credentialsOf(document).every((credential) => known.has(credential));
  return (hazard) => had(anywhere(hazard)) && (hazard.rule !== 'hazard-inline-secret' || noNewCredential);
}

function credentialsOf({ cloudConfig }: ClusterDocument): string[] {
  const redacted = redactCloudConfig(cloudConfig);
  return ['data', 'binaryData'].flatMap((field) => {
    const hidden = objectAt(redacted, field);
    return Object.entries(objectAt(cloudConfig, field) ?? {}).flatMap(([key, text]) => {
      if (typeof text !== 'string' || hidden?.[key] === text) return [];
      const plain = field === 'data' ? text : (decodeBase64(text) ?? '');
      const found = [...findCredentials(plain)].map(({ start, end }) => plain.slice(start, end));
      return found.length > 0 ? found : text;
    });
  });
}
