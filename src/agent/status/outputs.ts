import type { Observed } from '../../domain/document.ts';
import { describeRef, KINDS } from '../../domain/install/kinds.ts';
import { OBSERVED } from '../../domain/install/refs.ts';
import { valueAt } from '../../domain/json.ts';
import type { Bundle } from '../../domain/protocol.ts';
import { sameUnordered } from '../apply/compare.ts';
import { specIn } from '../apply/guard.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import type { Cause } from './operators.ts';

/** The nodes' copy of the file does not depend on trailing newlines. */
function withoutLastNewlines(text: string): string {
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}

function cloudConfLag(bundle: Bundle, snapshot: Snapshot, observed: Observed): Cause[] {
  const output = snapshot.object(OBSERVED.kubeCloudConfig);
  // Behind this gate the ConfigMap holds the second stage's result instead.
  const secondStage = bundle.facts.platform === 'VSphere' && observed.featureGates?.VSphereMultiVCenterDay2;
  if (!output || bundle.cloudConf === null || secondStage) return [];
  const binary = String(valueAt(output, ['binaryData', 'cloud.conf']) ?? '');
  const text = String(valueAt(output, ['data', 'cloud.conf']) ?? Buffer.from(binary, 'base64'));
  if (withoutLastNewlines(text) === withoutLastNewlines(bundle.cloudConf)) return [];
  const message = `cloud.conf in ${describeRef(OBSERVED.kubeCloudConfig)} differs from the one rendered for revision ${bundle.revision}.`;
  return [{ reason: 'CloudConfMismatch', message }];
}

function networkLag(bundle: Bundle, { appliedOperatorNetwork: record, operatorNetwork }: Observed): Cause[] {
  const wanted = specIn(bundle, KINDS.network)?.spec;
  if (!wanted || !record || operatorNetwork?.spec?.managementState === 'Unmanaged') return [];
  const ranges = (spec: unknown): unknown => {
    const pods = (valueAt(spec, ['clusterNetwork']) ?? []) as unknown[];
    return [pods.map((entry) => valueAt(entry, ['cidr'])), valueAt(spec, ['serviceNetwork']) ?? []];
  };
  if (sameUnordered(ranges(wanted), ranges(record.spec))) return [];
  const message = `The network operator has not applied the address ranges of revision ${bundle.revision}.`;
  return [{ reason: 'NetworkNotRolledOut', message }];
}

/** Where the operators' own outputs do not yet follow from a bundle that the cluster holds. */
export function laggingOutputs(bundle: Bundle, snapshot: Snapshot, observed: Observed): Cause[] {
  return [...networkLag(bundle, observed), ...cloudConfLag(bundle, snapshot, observed)];
}
