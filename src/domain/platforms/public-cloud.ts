// The fields of Infrastructure that several public clouds share.

import { z } from 'zod';
import { quote } from '../findings/wording.ts';
import { celUrl } from '../formats/go-url.ts';
import type { FeatureGate } from '../releases/releases.ts';
import { constrained, fixedOnceSet, inForm, invariant, ipAddress, optional } from '../schema/define.ts';
import { notInForm } from '../schema/faults.ts';
import { type Constraint, Unevaluable } from '../schema/shape.ts';

const addresses = z.array(ipAddress).max(16);

const clusterHosted = z.strictObject({
  apiLoadBalancerIPs: optional(addresses, "The addresses of the API server's public load balancer.", { set: true }),
  apiIntLoadBalancerIPs: optional(addresses, "The addresses of the API server's internal one.", { set: true }),
  ingressLoadBalancerIPs: optional(addresses, "The addresses of the ingress controller's.", { set: true }),
});

const loadBalancerConfig = constrained(
  z.strictObject({
    dnsType: optional(z.enum(['ClusterHosted', 'PlatformDefault']), "Whether the cluster or the cloud's DNS answers.", {
      default: 'PlatformDefault',
      constraints: [fixedOnceSet('')],
    }),
    clusterHosted: optional(clusterHosted, 'The addresses that the cluster answers with.'),
  }),
  invariant('schema-combination', (self) =>
    self.get('dnsType').text !== 'ClusterHosted' && self.has('clusterHosted')
      ? 'clusterHosted is allowed only with dnsType "ClusterHosted". Remove it, or set that dnsType.'
      : undefined,
  ),
);

export function cloudLoadBalancerConfig(needs: FeatureGate): z.ZodType {
  return optional(loadBalancerConfig, "How the load balancers' names are resolved.", {
    needs,
    default: { dnsType: 'PlatformDefault' },
  });
}

export function ipFamily(needs: FeatureGate): z.ZodType {
  const families = z.enum(['IPv4', 'DualStackIPv6Primary', 'DualStackIPv4Primary']);
  return optional(families, "The cloud network's IP families.", {
    needs,
    default: 'IPv4',
    constraints: [fixedOnceSet('')],
  });
}

/** OpenShift's CEL rule calls `url` without `isURL`. A malformed URL is thus a CEL error, which never ratchets. */
export function httpsEndpoint(path: RegExp, pathForm: string): Constraint {
  const form = `an https URL with ${pathForm}`;
  const accepts = (text: string): boolean => {
    const url = celUrl(text);
    if (!url) throw new Unevaluable(notInForm(quote(text), form));
    return url.scheme === 'https' && path.test(url.path);
  };
  return inForm('invariant', accepts, form);
}
