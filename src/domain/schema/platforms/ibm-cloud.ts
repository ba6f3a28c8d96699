import { z } from 'zod';
import { quote } from '../../wording.ts';
import { atMost, inForm, valuesNeed } from '../constraints.ts';
import { type Constraint, optional, required, when } from '../engine/define.ts';
import { tooLong } from '../engine/faults.ts';
import { isRequestUri } from '../go-url.ts';
import { text, textUpTo } from '../values.ts';
import { httpsEndpoint } from './endpoint.ts';

export const IBM_SERVICES = [
  'CIS',
  'COS',
  'COSConfig',
  'DNSServices',
  'GlobalCatalog',
  'GlobalSearch',
  'GlobalTagging',
  'HyperProtect',
  'IAM',
  'KeyProtect',
  'ResourceController',
  'ResourceManager',
  'VPC',
];
const LONGEST_URL = 300;
const ENDPOINTS = "Endpoints that replace IBM's own.";

const name = required(z.enum(IBM_SERVICES), 'The service.', {
  constraints: [valuesNeed('moreIbmServices', 'COSConfig', 'GlobalCatalog')],
});

const wantedEndpoint = z.strictObject({
  name,
  url: required(textUpTo(LONGEST_URL), 'Where to reach it.', {
    constraints: [httpsEndpoint(/^\/(?:api\/)?v\d+\/?$/, 'a path such as /v1 or /api/v1')],
  }),
});

const shortUrl: Constraint = {
  kind: 'bound',
  rule: 'schema-length',
  note: `At most ${LONGEST_URL} characters`,
  check: ({ text: url }) => ([...url].length > LONGEST_URL ? tooLong(quote(url), url, LONGEST_URL) : undefined),
};

const recordedEndpoint = z.strictObject({
  name,
  url: required(text, 'Where to reach it.', {
    constraints: [when('boundedIbmUrls', shortUrl), inForm('invariant', isRequestUri, 'an absolute URL')],
  }),
});

export const ibmCloudSpec = z.strictObject({
  serviceEndpoints: optional(z.array(wantedEndpoint).max(13), ENDPOINTS, {
    needs: 'DyanmicServiceEndpointIBMCloud',
    key: { field: 'name' },
  }),
});

export const ibmDnsFields = {
  cisInstanceCRN: optional(text, "The Internet Services instance that holds the cluster's public DNS zone."),
  dnsInstanceCRN: optional(text, "The DNS Services instance that holds the cluster's private DNS zone."),
};

export const ibmCloudStatus = z.strictObject({
  location: optional(text, 'The region.'),
  providerType: optional(text, 'The kind of infrastructure, such as VPC.'),
  resourceGroupName: optional(text, "The resource group of the cluster's resources."),
  ...ibmDnsFields,
  serviceEndpoints: optional(z.array(recordedEndpoint), ENDPOINTS, {
    key: { field: 'name' },
    constraints: [when('DyanmicServiceEndpointIBMCloud', atMost(13))],
  }),
});
