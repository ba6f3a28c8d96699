// The schema of a whole cluster document: fleetconf's own fields, and the parts that the managed kinds declare.
import { z } from 'zod';
import { envelopeFields } from '../cluster/envelope.ts';
import type { Path } from '../json/value.ts';
import type { ManagedKind } from '../kinds/kind.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import { RELEASES } from '../releases/releases.ts';
import { optional } from '../schema/define.ts';
import { shapeOf } from '../schema/from-zod.ts';
import { childOf, type Shape } from '../schema/shape.ts';

const partFields: ManagedKind['schemas'] = Object.assign({}, ...MANAGED_KINDS.map(({ schemas }) => schemas));

/** The parts that an API server judges. Only these ratchet. */
export const OPENSHIFT_PARTS = MANAGED_KINDS.flatMap(({ ratchets, schemas }) => (ratchets ? Object.keys(schemas) : []));

// The table of releases and the validator both import `cluster/`, so the envelope cannot state these itself.
const release = optional(
  envelopeFields.release.unwrap(),
  `The OpenShift release: ${RELEASES.join(', ')}, or a later one. A patch number may follow.`,
  { typeHint: 'Put it in quotes, as in "4.20": unquoted, 4.20 is read as 4.2 and 5.0 as 5.' },
);
const vars = optional(envelopeFields.vars.unwrap(), 'Values for the ${vars.NAME} references in profiles.', {
  confidential: true,
});

/** The union of all releases and gates. `checkSchema` narrows it to one target, and adds what zod cannot say. */
export const clusterDocumentSchema = z
  .strictObject({ ...envelopeFields, release, vars, ...partFields })
  .describe("One cluster's configuration. Every key is optional, and a part that is left out is not managed.");

let shape: Shape | undefined;

export function documentShape(): Shape {
  shape ??= shapeOf(clusterDocumentSchema);
  return shape;
}

/** Returns the built-in shape of a field, or undefined if there is no such field or it takes any value. */
export function shapeAt(path: Path): Shape | undefined {
  return path.reduce<Shape | undefined>((shape, step) => shape && childOf(shape, String(step)), documentShape());
}
