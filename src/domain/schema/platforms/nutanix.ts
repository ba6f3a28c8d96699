import { z } from 'zod';
import { atMost, distinct, presentOnlyFor } from '../constraints.ts';
import { constrained, optional, required, unless, when } from '../engine/define.ts';
import { nonEmptyUpTo, text, textUpTo } from '../values.ts';
import { onPremisesStatus } from './on-premises.ts';

const endpoint = z.strictObject({
  address: required(textUpTo(256), 'Its host name or IP address.'),
  port: required(z.int().min(1).max(65535), 'Its port.'),
});

const prismElement = z.strictObject({
  name: required(textUpTo(256), "The Prism Element's name."),
  endpoint: required(endpoint, 'Where to reach it.'),
});

const identifier = constrained(
  z.strictObject({
    type: required(z.enum(['UUID', 'Name']), 'Which of the other two fields is given.'),
    uuid: optional(text, "The resource's UUID."),
    name: optional(text, "The resource's name."),
  }),
  presentOnlyFor('uuid', 'type', 'UUID'),
  presentOnlyFor('name', 'type', 'Name'),
);

const failureDomain = z.strictObject({
  // Upstream's pattern is not anchored, so that one such character anywhere satisfies it.
  name: required(
    nonEmptyUpTo(64).regex(/[a-z0-9]/, 'a name with a lower-case letter or a digit in it'),
    'The name that machines refer to.',
  ),
  cluster: required(identifier, 'The Prism Element that runs its machines.'),
  subnets: required(z.array(identifier).min(1), 'The subnets that its machines join.', {
    key: { field: 'type', without: 'unkeyedNutanixSubnets' },
    constraints: [
      unless('NutanixMultiSubnets', atMost(1)),
      when('NutanixMultiSubnets', atMost(32)),
      when('NutanixMultiSubnets', distinct()),
    ],
  }),
});

export const nutanixSpec = z.strictObject({
  prismCentral: required(endpoint, 'Where to reach Prism Central.'),
  prismElements: required(z.array(prismElement), 'The Prism Elements that run the cluster.', {
    key: { field: 'name' },
  }),
  failureDomains: optional(z.array(failureDomain), 'The places that machines can be spread over.', {
    key: { field: 'name' },
    constraints: [when('NutanixMultiSubnets', atMost(32))],
  }),
});

export const nutanixStatus = onPremisesStatus({}, { addressesAreSets: true });
