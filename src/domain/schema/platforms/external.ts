import { z } from 'zod';
import { fixedOnceSet, neitherAddedNorRemoved, staysPresent } from '../constraints.ts';
import { constrained, optional, transition } from '../engine/define.ts';
import { text } from '../values.ts';

export const externalSpec = z.strictObject({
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

export const externalStatus = constrained(
  z.strictObject({
    cloudControllerManager: optional(controllerManager, "The provider's own cloud controller manager."),
  }),
  neitherAddedNorRemoved('cloudControllerManager'),
);
