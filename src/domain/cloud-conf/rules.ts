import { type Finding, type Findings, findingFactory, ruleTable } from '../findings/finding.ts';

export const CLOUD_RULES = ruleTable({
  operator: {
    'cloud-syntax': 'A stage cannot parse the file.',
    'cloud-value-type': 'A value in the file is not of the type that a stage reads.',
    'cloud-size': 'The rendered file is too large.',
    'cloud-key-missing': 'The source has no file where an operator looks for it.',
    'cloud-key-clash': 'The source holds `cloud.conf` beside the chosen key.',
    'cloud-source-unnamed': 'Infrastructure names no ConfigMap for the cloud config.',
    'cloud-platform-status': '`status.platformStatus` is missing or incomplete.',
    'cloud-render-to': '`renderTo` names the source, or a ConfigMap that OpenShift owns.',
    'cloud-redacted': 'The text is a redacted copy.',
    'cloud-dropped': 'Stage 2 drops or overwrites a setting.',
    'cloud-mangled': 'Stage 2 rewrites a value in a way that changes its meaning.',
    'cloud-contradiction': 'The file and Infrastructure disagree.',
    'cloud-commented-secret': 'A comment seems to hold a credential, and reaches every node.',
    'infrastructure-not-written': 'The agent does not write this field of Infrastructure.',
    'azure-cloud-name': 'Both stages refuse this Azure cloud.',
    'azure-cloud-conflict': 'The file and Infrastructure name different clouds.',
    'azure-control-plane-excluded': 'A restarted control-plane node would leave the load balancer.',
    'aws-endpoint': 'A service endpoint is repeated, or is not a plain https URL.',
    'aws-region': 'Stage 1 needs the region to write service endpoints.',
    'aws-platform-type': "An AWS cluster's Infrastructure spec names another platform.",
    'aws-override-conflict': 'Both the file and Infrastructure set service endpoints.',
    'aws-unknown-name': 'With service endpoints, stage 1 refuses every unknown key.',
    'openstack-global': "Stage 2 takes only the installer's Secret in `[Global]`.",
    'openstack-ca-file': '`ca-file` names a file that the cloud controller manager lacks.',
    'vsphere-unknown-vcenter': 'Stage 2 crashes on a server that is not in `vcenters`.',
    'failure-domain-topology': 'Two failure domains are one place, or use an unlisted datacenter.',
  },
  change: {
    'install-fact': 'The document contradicts a fact that was fixed at installation.',
    'vsphere-vcenter-count': 'The number of vCenters is fixed without `VSphereMultiVCenterDay2`.',
  },
  hazard: {
    'hazard-inline-secret': 'A credential would be stored in the hub, or copied to every node.',
    'hazard-platform-mismatch': "Infrastructure's spec and status name different platforms.",
    'hazard-cloud-config-ignored': 'The chosen key is missing, so the file would be empty.',
    'hazard-ccm-unreadable': 'The cloud controller manager cannot parse the file.',
    'hazard-azure-stack-endpoints': "Azure Stack Hub's controller needs the key `endpoints`.",
    'hazard-octavia-method': "Octavia's `ovn` provider needs `lb-method = SOURCE_IP_PORT`.",
    'hazard-unrenderable': "White space or a character would stop every pool's rendering.",
    'hazard-unread-certificate': 'An indented certificate is not read.',
    'hazard-vsphere-zone': 'Two failure domains have one region and zone.',
    'hazard-shared-address': 'The API and ingress have one virtual address.',
  },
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
