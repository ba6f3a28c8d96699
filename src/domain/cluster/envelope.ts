// The envelope is fleetconf's own fields of a cluster document, as opposed to the parts that describe the cluster's
// objects. It never ratchets, so code that reads a checked document can trust these types.
import { z } from 'zod';
import { parseCidr } from '../addresses/cidr.ts';
import { MAX_UNCLAIMED } from '../json/value.ts';
import { PROCEDURES } from '../model/constants.ts';
import { CIDR_FORM, dnsLabel, dnsSubdomain, labelKey, labelValue, textUpTo } from './formats.ts';
import { isTimeZone, WEEKDAYS } from './local-time.ts';
import { FEATURE_SETS } from './refs.ts';

const varName = z.string().regex(/^[A-Za-z_][\w-]*$/, 'letters, digits, "_" and "-", starting with a letter or "_"');

const timeOfDay = z.string().regex(/^(?:[01]\d|2[0-3]):[0-5]\d$/, 'a time as HH:MM, from 00:00 to 23:59');

export type MaintenanceWindow = z.infer<typeof maintenanceWindow>;
const maintenanceWindow = z.strictObject({
  days: z.array(z.enum(WEEKDAYS)).min(1).describe('The days on which it opens. Absent means every day.').optional(),
  start: timeOfDay.describe('When it opens, as HH:MM.'),
  end: timeOfDay.describe('When it closes, as HH:MM. At or before start means on the next day.'),
  timeZone: textUpTo(64)
    .refine(isTimeZone, 'an IANA time zone such as Europe/Berlin or UTC')
    .describe('The IANA time zone of start and end.'),
});

const revertIfCutOff = z.strictObject({
  afterSeconds: z.int().min(1).max(86_400).describe('How long the hub may be out of reach.'),
});

const hosts = z.strictObject({
  mtu: z.int().min(576).max(65_536).describe("The MTU that the nodes' interfaces have, or are to have.").optional(),
});

const ranges = z.array(z.string().refine((range) => parseCidr(range) !== undefined, CIDR_FORM));

const addressing = z.strictObject({
  domain: dnsSubdomain.describe('Clusters with the same domain may not have overlapping ranges.').optional(),
  machineNetwork: ranges.describe("The nodes' own address ranges.").optional(),
  avoid: ranges.describe('Outside ranges that the cluster must still reach, and so may not use itself.').optional(),
  unclaimed: ranges
    .max(MAX_UNCLAIMED)
    .describe('Ranges that other clusters of the domain may announce too, such as anycast addresses.')
    .optional(),
});

const purposeName = z.string().regex(/^[A-Za-z0-9][\w-]{0,62}$/, 'up to 63 letters, digits, "-" and "_"');

const bits = z.int().min(0).max(128);

const declaration = z.strictObject({
  pool: dnsLabel.describe('The pool that the block comes from.'),
  prefixLength: bits.describe("The block's size: 16 for a /16."),
  growTo: bits
    .describe('Keeps the enclosing block of this prefix length free, so that prefixLength can come down to it.')
    .optional(),
});

/** `evaluation/document-schema.ts` describes `release` and `vars`, and gives them their traits. */
export const envelopeFields = {
  labels: z.record(labelKey, labelValue).describe('Kubernetes-style labels, which selectors match.').optional(),
  release: z.string().optional(),
  featureSet: z.enum(FEATURE_SETS).describe("The cluster's feature set. Absent means Default.").optional(),
  featureGates: z
    .record(z.string(), z.boolean())
    .describe('With CustomNoUpgrade: the gates that differ from Default.')
    .optional(),
  addressing: addressing.describe("The cluster's place in the fleet's address plan.").optional(),
  hosts: hosts.describe('Facts about the nodes, which fleetconf checks against and never sets.').optional(),
  allocations: z
    .record(purposeName, declaration)
    .describe('Blocks to take from pools, by purpose. Read one as ${allocations.PURPOSE}.')
    .optional(),
  waive: z.array(z.string()).describe('The ids of the hazard rules that are accepted for this cluster.').optional(),
  procedures: z
    .array(z.enum(PROCEDURES))
    .describe('The changes of several steps that the hub may run here.')
    .optional(),
  vars: z.record(varName, z.string()).optional(),
  mode: z
    .enum(['enforce', 'observe'])
    .describe('With observe, the agent reports differences and writes nothing.')
    .optional(),
  paused: z.boolean().describe('Holds back changes to the cluster.').optional(),
  maintenanceWindow: maintenanceWindow.describe('When disruptive changes may reach the cluster.').optional(),
  revertIfCutOff: revertIfCutOff
    .describe('Has the agent take back a change after which it cannot reach the hub.')
    .optional(),
};

export type Envelope = z.infer<z.ZodObject<typeof envelopeFields>>;
