import { sourceOf } from '../../cloud-conf/source.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import { quote } from '../../findings/wording.ts';
import { compareBytes } from '../../formats/tree.ts';
import { formatPath, listAt, sameJson, textAt, valueAt } from '../../json/value.ts';
import { platformOf } from '../facts.ts';
import { type Context, SPEC, type SpecImpact, STATUS } from '../platform.ts';

interface Endpoint {
  name: string;
  url: string;
}

const SPEC_ENDPOINTS = [...SPEC, 'aws', 'serviceEndpoints'];
export const REGION = [...STATUS, 'aws', 'region'];

// A pattern, because the URL class repairs what Go's parser refuses, such as backslashes and spaces.
const PLAIN_HTTPS =
  /^https:\/\/(?:[\w.~!$&'()*+,;=:%-]*@)?(?:\[[\da-f:.]+\]|[^\s/?#@:[\\^`{|}%\p{Cc}]+)(?::\d*)?\/?(?:#.*)?$/iu;

function endpointOf(entry: unknown): Endpoint {
  return { name: textAt(entry, 'name') ?? '', url: textAt(entry, 'url') ?? '' };
}

/** The spec's endpoints, as the operator will copy them to the status; where it has none, the status's. */
export function awsEndpoints(document: ClusterDocument): Endpoint[] {
  const wanted = listAt(document, ...SPEC_ENDPOINTS);
  if (wanted?.length) return wanted.map(endpointOf).sort((a, b) => compareBytes(a.name, b.name));
  return (listAt(document, ...STATUS, 'aws', 'serviceEndpoints') ?? []).map(endpointOf);
}

/** Whether the spec has an empty list, which the operator will copy over the endpoints in the status. */
function clearsEndpoints(document: ClusterDocument): boolean {
  return listAt(document, ...SPEC_ENDPOINTS)?.length === 0 && awsEndpoints(document).length > 0;
}

export function checkEndpoints({ document, report }: Context): void {
  if (clearsEndpoints(document)) {
    const message =
      "The operator will empty the status's endpoints to match this list, but cloud.conf is rendered with them. Remove them from the status too, or list them here.";
    report.warn('aws-endpoint', formatPath(SPEC_ENDPOINTS), message);
  }
  const seen = new Set<string>();
  for (const [index, { name, url }] of (listAt(document, ...SPEC_ENDPOINTS) ?? []).map(endpointOf).entries()) {
    const path = formatPath([...SPEC_ENDPOINTS, index]);
    if (seen.has(name)) report.refuse('aws-endpoint', `${path}.name`, `${quote(name)} is listed twice. Keep one.`);
    seen.add(name);
    if (!PLAIN_HTTPS.test(url)) {
      const message = `The URL of ${quote(name)} must be https://host[:port], with no path or query. Correct it.`;
      report.refuse('aws-endpoint', `${path}.url`, message);
    }
  }
  if (awsEndpoints(document).length > 0 && !textAt(document, ...REGION)) {
    report.refuse(
      'aws-region',
      formatPath(REGION),
      "Stage 1 needs the region to write service endpoints. Set the cluster's.",
    );
  }
}

export function serviceOverrides(endpoints: Endpoint[], region: string): string {
  return endpoints
    .map(
      ({ name, url }, index) =>
        `\n[ServiceOverride "${index}"]\n\tService = ${name}\n\tRegion = ${region}\n\tURL = ${url}\n\tSigningRegion = ${region}\n`,
    )
    .join('');
}

export function endpointsImpact(before: ClusterDocument, after: ClusterDocument): SpecImpact[] {
  // A list that leaves the spec takes its copy in the status along, although the document's status still shows it.
  const drops =
    Boolean(listAt(before, ...SPEC_ENDPOINTS)?.length) &&
    !listAt(after, ...SPEC_ENDPOINTS) &&
    awsEndpoints(after).length > 0;
  const startsClearing = drops || (clearsEndpoints(after) && !clearsEndpoints(before));
  const edited =
    platformOf(after.infrastructure) === 'AWS' &&
    !sameJson(valueAt(before, SPEC_ENDPOINTS), valueAt(after, SPEC_ENDPOINTS));
  // Where the source is managed, the rendered files show every other change.
  const reboots = sourceOf(after).managed
    ? startsClearing
    : edited && (startsClearing || !sameJson(awsEndpoints(before), awsEndpoints(after)));
  const message = 'Service endpoints are part of cloud.conf, so';
  return reboots ? [{ effect: 'nodes-reboot', path: SPEC_ENDPOINTS, message }] : [];
}
