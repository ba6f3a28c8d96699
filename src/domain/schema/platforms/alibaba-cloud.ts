import { z } from 'zod';
import { optional, required } from '../engine/define.ts';
import { nonEmptyUpTo, text } from '../values.ts';

const tag = z.strictObject({
  key: required(nonEmptyUpTo(128), "The tag's key."),
  value: required(nonEmptyUpTo(128), "The tag's value."),
});

export const alibabaCloudStatus = z.strictObject({
  region: required(text.regex(/^[0-9A-Za-z-]+$/, 'letters, digits and "-"'), 'The region.'),
  resourceGroupID: optional(
    text.regex(/^(?:rg-[0-9A-Za-z]+)?$/, '"rg-" followed by letters and digits'),
    "The resource group's id.",
  ),
  resourceTags: optional(z.array(tag).max(20), "Tags for the cluster's resources.", { key: { field: 'key' } }),
});
