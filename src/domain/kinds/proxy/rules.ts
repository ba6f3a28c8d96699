import { CLOUD_RULES } from '../../cloud-conf/rules.ts';
import { findingFactory, ruleTable } from '../../findings/finding.ts';

export const PROXY_RULES = ruleTable({
  operator: [
    'proxy-url',
    'proxy-url-host',
    'proxy-redacted',
    'proxy-no-proxy',
    'proxy-no-proxy-ineffective',
    'proxy-trusted-ca',
    'proxy-unknown',
    'trust-bundle-name',
    'trust-bundle-pem',
    'trust-bundle-expired',
  ],
});

export const proxyFinding = findingFactory({
  ...PROXY_RULES,
  'hazard-unrenderable': CLOUD_RULES['hazard-unrenderable'],
});
