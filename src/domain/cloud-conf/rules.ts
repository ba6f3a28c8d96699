import { type Finding, type Findings, findingFactory, ruleTable } from '../findings/finding.ts';

export const CLOUD_RULES = ruleTable({
  operator: [
    'cloud-syntax',
    'cloud-value-type',
    'cloud-size',
    'cloud-key-missing',
    'cloud-key-clash',
    'cloud-source-unnamed',
    'cloud-platform-status',
    'cloud-render-to',
    'cloud-redacted',
    'cloud-dropped',
    'cloud-mangled',
    'cloud-contradiction',
    'cloud-commented-secret',
    'infrastructure-not-written',
    'azure-cloud-name',
    'azure-cloud-conflict',
    'azure-control-plane-excluded',
    'aws-endpoint',
    'aws-region',
    'aws-platform-type',
    'aws-override-conflict',
    'aws-unknown-name',
    'openstack-global',
    'openstack-ca-file',
    'vsphere-unknown-vcenter',
    'failure-domain-topology',
  ],
  change: ['install-fact', 'vsphere-vcenter-count'],
  hazard: [
    'hazard-inline-secret',
    'hazard-platform-mismatch',
    'hazard-cloud-config-ignored',
    'hazard-ccm-unreadable',
    'hazard-azure-stack-endpoints',
    'hazard-octavia-method',
    'hazard-unrenderable',
    'hazard-unread-certificate',
    'hazard-vsphere-zone',
    'hazard-shared-address',
  ],
});

export type CloudRule = keyof typeof CLOUD_RULES;
export const cloudFinding = findingFactory(CLOUD_RULES);

/** A costly message is passed as a function, which is called only if the finding is kept. */
export type LazyMessage = string | (() => string);

const MAX_FINDINGS_PER_RULE = 25;

/** Collects findings without repeats, and only the first few of each rule, since every line of a file may be wrong. */
export class CloudFindings implements Findings {
  readonly errors: Finding[] = [];
  readonly warnings: Finding[] = [];
  readonly #counts = new Map<string, number>();

  add(severity: keyof Findings, rule: CloudRule, path: string, message: LazyMessage, detail?: string): void {
    const count = this.#counts.get(severity + rule) ?? 0;
    if (count >= MAX_FINDINGS_PER_RULE) return;
    this.#counts.set(severity + rule, count + 1);
    const text = typeof message === 'string' ? message : message();
    if (this[severity].some((known) => known.path === path && known.message === text)) return;
    this[severity].push(cloudFinding(rule, path, text, detail && `${path} ${detail}`));
  }

  /** `detail` goes into the finding's key, to tell hazards at one path apart. Edits would change a line number. */
  refuse(rule: CloudRule, path: string, message: LazyMessage, detail?: string): void {
    this.add('errors', rule, path, message, detail);
  }

  warn(rule: CloudRule, path: string, message: LazyMessage): void {
    this.add('warnings', rule, path, message);
  }
}
