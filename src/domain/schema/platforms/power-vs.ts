import { z } from 'zod';
import { fixedOnceSet, inForm, oneOf, staysPresent } from '../constraints.ts';
import { constrained, optional, required, unless, when } from '../engine/define.ts';
import { isRequestUri } from '../go-url.ts';
import { httpsUrl, text, textUpTo } from '../values.ts';
import { IBM_SERVICES, ibmDnsFields } from './ibm-cloud.ts';

const anyLowerCaseName = inForm('bound', (name) => /^[a-z0-9-]+$/.test(name), 'lower-case letters, digits and "-"');

const endpoint = z.strictObject({
  name: required(text, 'The service.', {
    constraints: [
      unless('listedPowerVsServices', anyLowerCaseName),
      when('listedPowerVsServices', oneOf([...IBM_SERVICES, 'Power'])),
    ],
  }),
  url: required(httpsUrl.refine(isRequestUri, 'a well-formed URL'), 'Where to reach it.'),
});

const serviceEndpoints = optional(z.array(endpoint), "Endpoints that replace IBM's own.", { key: { field: 'name' } });

export const powerVsSpec = z.strictObject({ serviceEndpoints });

export const powerVsStatus = constrained(
  z.strictObject({
    region: optional(text, 'The region.'),
    zone: optional(text, 'The zone.'),
    resourceGroup: optional(
      textUpTo(40).regex(/^[\w -]+$/, 'letters, digits, spaces, "_" and "-"'),
      "The resource group of the cluster's resources.",
      { constraints: [fixedOnceSet('')] },
    ),
    ...ibmDnsFields,
    serviceEndpoints,
  }),
  staysPresent('resourceGroup'),
);
