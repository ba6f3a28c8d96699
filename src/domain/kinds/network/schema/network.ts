import { z } from 'zod';
import { constrained, count, invariant, optional, required, text, texts } from '../../../schema/define.ts';
import { anyOf } from '../../../schema/shape.ts';

/** 1 to 65535, for use in a pattern. */
export const PORT_PATTERN = '[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]';
const RANGE_END = `(?:[0-9]{1,4}|${PORT_PATTERN})`;

export const podRanges = z.array(
  z.strictObject({
    cidr: optional(text, 'The address range.'),
    hostPrefix: optional(count, 'The prefix length of the subnet that each node gets from it.'),
  }),
);

const toleration = z.strictObject({
  key: optional(text, "The taint's key. Empty matches every key."),
  operator: optional(text, 'Equal or Exists.'),
  value: optional(text, "The taint's value, with Equal."),
  effect: optional(text, "The taint's effect. Empty matches every effect."),
  tolerationSeconds: optional(z.int(), 'How long a pod stays on a node with a NoExecute taint.'),
});

const placement = z.strictObject({
  nodeSelector: optional(z.record(text, text), 'The labels that a node must have.'),
  tolerations: optional(z.array(toleration), 'The taints that the pods put up with.'),
});

const diagnostics = z.strictObject({
  mode: optional(z.enum(['', 'All', 'Disabled']), 'Whether the connectivity checks run.'),
  sourcePlacement: optional(placement, 'Where the pod that makes the checks runs.'),
  targetPlacement: optional(placement, 'Where the pods that answer the checks run.'),
});

const noPlacementWhenDisabled = invariant('schema-combination', (spec) => {
  const settings = spec.find('networkDiagnostics');
  const allowed =
    !settings ||
    anyOf(
      () => settings.find('mode')?.text !== 'Disabled',
      () => !anyOf(...['sourcePlacement', 'targetPlacement'].map((field) => () => settings.has(field))),
    );
  if (allowed) return undefined;
  return 'networkDiagnostics has mode "Disabled", which allows neither sourcePlacement nor targetPlacement. Remove them, or change the mode.';
});

const externalIp = z.strictObject({
  autoAssignCIDRs: optional(texts, 'The ranges from which LoadBalancer services get an external address.'),
  policy: optional(
    z.strictObject({
      allowedCIDRs: optional(texts, 'The ranges that users may choose from.'),
      rejectedCIDRs: optional(texts, 'The ranges that users may not choose from, even if allowed.'),
    }),
    'Which external addresses users may set on a service.',
  ),
});

const observability = z.strictObject({
  installationPolicy: required(z.enum(['InstallAndEnable', 'NoAction']), 'Whether the cluster installs it.'),
});

const spec = z.strictObject({
  networkType: optional(text, 'The network plugin, such as OVNKubernetes.'),
  clusterNetwork: optional(podRanges, 'The ranges that pods get their addresses from.'),
  serviceNetwork: optional(texts, 'The ranges that services get their addresses from, one for each IP family.'),
  serviceNodePortRange: optional(
    text.regex(new RegExp(`^${RANGE_END}-${RANGE_END}$`), 'two ports of at most 65535, as in 30000-32767'),
    'The ports that NodePort services may use.',
  ),
  externalIP: optional(externalIp, "Settings for services' external addresses."),
  networkDiagnostics: optional(diagnostics, "Settings for the cluster's own connectivity checks."),
  networkObservability: optional(observability, 'Settings for network observability.', {
    needs: 'NetworkObservabilityInstall',
  }),
});

export const network = z.strictObject({
  spec: optional(constrained(spec, noPlacementWhenDisabled), 'The cluster-wide network settings.'),
});
