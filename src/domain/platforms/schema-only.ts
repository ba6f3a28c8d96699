// The platforms that have fields of their own in Infrastructure, but no cloud provider and no virtual addresses.

import { z } from 'zod';
import { present } from '../json/value.ts';
import {
  constrained,
  fixedOnceSet,
  keyAndValue,
  neitherAddedNorRemoved,
  nonEmptyUpTo,
  optional,
  required,
  staysPresent,
  text,
  transition,
} from '../schema/define.ts';
import { frozen, type Platform, SPEC, STATUS } from './platform.ts';

const tag = keyAndValue('tag', nonEmptyUpTo(128), nonEmptyUpTo(128));

const alibabaCloudStatus = z.strictObject({
  region: required(text.regex(/^[0-9A-Za-z-]+$/, 'letters, digits and "-"'), 'The region.'),
  resourceGroupID: optional(
    text.regex(/^(?:rg-[0-9A-Za-z]+)?$/, '"rg-" followed by letters and digits'),
    "The resource group's id.",
  ),
  resourceTags: optional(z.array(tag).max(20), "Tags for the cluster's resources.", { key: { field: 'key' } }),
});

export const alibabaCloud: Platform = {
  title: 'Alibaba Cloud',
  status: alibabaCloudStatus,
  fromInstallConfig: (platform) => ({ status: platform.pick('region', 'resourceGroupID') }),
};

const externalSpec = z.strictObject({
  platformName: optional(text, "The provider's name, for reports only.", {
    default: 'Unknown',
    constraints: [fixedOnceSet('Unknown')],
  }),
});

const controllerManager = constrained(
  z.strictObject({
    state: optional(z.enum(['', 'External', 'None']), 'With External, new nodes wait for it to set them up.', {
      constraints: [fixedOnceSet()],
    }),
  }),
  staysPresent('state'),
  transition((self, old) =>
    !old.has('state') && self.find('state')?.text === 'External'
      ? 'state "External" can be chosen only at installation. Remove it, or set it to "None".'
      : undefined,
  ),
);

const externalStatus = constrained(
  z.strictObject({
    cloudControllerManager: optional(controllerManager, "The provider's own cloud controller manager."),
  }),
  neitherAddedNorRemoved('cloudControllerManager'),
);

export const external: Platform = {
  title: 'an external platform',
  spec: externalSpec,
  status: externalStatus,
  changeRules: [
    frozen([...SPEC, 'external', 'platformName'], 'Unknown'),
    frozen([...STATUS, 'external', 'cloudControllerManager', 'state']),
  ],
  fromInstallConfig: (platform) => ({ spec: present(platform.pick('platformName')) }),
};
