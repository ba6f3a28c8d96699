import type { ClusterDocument } from '../../document.ts';
import { formatPath, valueAt } from '../../json.ts';
import { listAt, textAt } from '../../network/read.ts';
import { quote } from '../../schema/engine/wording.ts';
import { compareBytes } from '../formats/tree.ts';
import { type Context, SPEC, STATUS } from './platform.ts';

interface Endpoint {
  name: string;
  url: string;
}

const SPEC_ENDPOINTS = [...SPEC, 'aws', 'serviceEndpoints'];
export const REGION = [...STATUS, 'aws', 'region'];

// Go's URL parser. The WHATWG one mends what Go refuses, such as backslashes and spaces.
const PLAIN_HTTPS =
  /^https:\/\/(?:[\w.~!$&'()*+,;=:%-]*@)?(?:\[[\da-f:.]+\]|[^\s/?#@:[\\^`{|}%\p{Cc}]+)(?::\d*)?\/?(?:#.*)?$/iu;

function endpointOf(entry: unknown): Endpoint {
  return { name: textAt(entry, 'name') ?? '', url: textAt(entry, 'url') ?? '' };
}

/** What the status will hold once the operator has copied the spec's list, an empty one too, over it. */
export function awsEndpoints(document: ClusterDocument): Endpoint[] {
  const wanted = valueAt(document, SPEC_ENDPOINTS);
  if (Array.isArray(wanted)) return wanted.map(endpointOf).sort((a, b) => compareBytes(a.name, b.name));
  return (listAt(document, ...STATUS, 'aws', 'serviceEndpoints') ?? []).map(endpointOf);
}

export function checkEndpoints({ document, report }: Context): void {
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
