import { z } from 'zod';
import { optional } from './engine/define.ts';
import { type Shape, shapeOf } from './engine/shape.ts';
import { envelopeFields } from './envelope.ts';
import { infrastructure } from './infrastructure.ts';
import { network } from './network.ts';
import { operatorNetwork } from './operator-network.ts';

const openShiftFields = {
  network: optional(network, 'Network.config.openshift.io: the address ranges and the network plugin.'),
  operatorNetwork: optional(operatorNetwork, 'Network.operator.openshift.io: only the fields that you want to set.'),
  infrastructure: optional(infrastructure, 'Infrastructure.config.openshift.io: the platform and its install facts.'),
};

/** The parts that an API server judges. They alone ratchet. */
export const OPENSHIFT_PARTS = Object.keys(openShiftFields);

/** The union of all releases and gates. `checkSchema` narrows it to one cluster's, and adds what zod cannot say. */
export const clusterDocumentSchema = z
  .strictObject({ ...envelopeFields, ...openShiftFields })
  .describe("One cluster's configuration. Every key is optional, and a part that is left out is not managed.");

let shape: Shape | undefined;

export function documentShape(): Shape {
  shape ??= shapeOf(clusterDocumentSchema);
  return shape;
}
