import { z } from 'zod';
import { isTimeZone, WEEKDAYS } from '../fleet/window.ts';
import { parseCidr } from '../network/cidr.ts';
import { cloudConfig } from './cloud-config.ts';
import { optional, required } from './engine/define.ts';
import { FEATURE_SETS, RELEASES } from './releases.ts';
import { anyObject, CIDR_FORM, dnsSubdomain, flag, text, texts, textUpTo } from './values.ts';

const LABEL_TEXT = /^(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?$/;
const LABEL_FORM = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

const labelValue = textUpTo(63).regex(LABEL_TEXT, LABEL_FORM);

const labelKey = text.refine((key) => {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  const validPrefix = slash < 0 || dnsSubdomain.safeParse(key.slice(0, slash)).success;
  return validPrefix && name !== '' && labelValue.safeParse(name).success;
}, `${LABEL_FORM}; a DNS name and "/" may come before them`);

const varName = text.regex(/^[A-Za-z_][\w-]*$/, 'letters, digits, "_" and "-", starting with a letter or "_"');

const timeOfDay = text.regex(/^(?:[01]\d|2[0-3]):[0-5]\d$/, 'a time as HH:MM, from 00:00 to 23:59');

const maintenanceWindow = z.strictObject({
  days: optional(z.array(z.enum(WEEKDAYS)).min(1), 'The days on which it opens. Absent means every day.'),
  start: required(timeOfDay, 'When it opens, as HH:MM.'),
  end: required(timeOfDay, 'When it closes, as HH:MM. At or before start means on the next day.'),
  timeZone: required(
    textUpTo(64).refine(isTimeZone, 'an IANA time zone such as Europe/Berlin or UTC'),
    'The IANA time zone of start and end.',
  ),
});

const addressing = z.strictObject({
  domain: optional(dnsSubdomain, 'Clusters with the same domain may not have overlapping ranges.'),
  machineNetwork: optional(
    z.array(text.refine((range) => parseCidr(range) !== undefined, CIDR_FORM)),
    "The nodes' own address ranges.",
  ),
});

const machineSet = z.strictObject({
  providerSpec: optional(anyObject, 'The Nutanix providerSpec fields to set.'),
});

/** fleetconf's own fields. They never ratchet, so code that reads a checked document can trust their types. */
export const envelopeFields = {
  labels: optional(z.record(labelKey, labelValue), 'Kubernetes-style labels, which selectors match.'),
  release: optional(text, `The OpenShift release: ${RELEASES.join(', ')}. A patch number may follow.`, {
    typeHint: 'Put it in quotes, as in "4.20": unquoted, 4.20 is read as 4.2 and 5.0 as 5.',
  }),
  featureSet: optional(z.enum(FEATURE_SETS), "The cluster's feature set. Absent means Default."),
  featureGates: optional(z.record(text, flag), 'With CustomNoUpgrade: the gates that differ from Default.'),
  cloudConfig: optional(cloudConfig, 'The source ConfigMap in openshift-config.', { confidential: true }),
  machineSets: optional(z.record(dnsSubdomain, machineSet), 'Fields to set on existing MachineSets, by name.'),
  addressing: optional(addressing, "The cluster's place in the fleet's address plan."),
  waive: optional(texts, 'The ids of the hazard rules that are accepted for this cluster.'),
  vars: optional(z.record(varName, text), 'Values for the ${vars.NAME} references in profiles.', {
    confidential: true,
  }),
  mode: optional(z.enum(['enforce', 'observe']), 'With observe, the agent reports differences and writes nothing.'),
  paused: optional(flag, 'Holds back changes to the cluster.'),
  maintenanceWindow: optional(maintenanceWindow, 'When disruptive changes may reach the cluster.'),
};
