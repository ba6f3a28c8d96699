import type { KubeObject } from './document.ts';
import type { Findings } from './finding.ts';
import type { JsonObject } from './json.ts';

export interface Rendered {
  operatorNetwork: { spec: JsonObject } | null;
  cloudConf: string | null;
  ccmConf: string | null;
  objects: KubeObject[];
}

export interface Capacity {
  /** Counts are decimal text, since IPv6 ranges outgrow a JSON number. */
  families: {
    family: 'IPv4' | 'IPv6';
    nodeSubnets: string | null;
    podAddressesPerNode: string | null;
    serviceAddresses: string;
  }[];
}

export interface Verdict extends Findings {
  valid: boolean;
  rendered?: Rendered;
  capacity?: Capacity;
}

export const EFFECTS = ['none', 'pods-restart', 'nodes-reboot'] as const;
export type Effect = (typeof EFFECTS)[number];

export interface Impact {
  /** The worst of the reasons' effects. */
  effect: Effect;
  reboot: boolean;
  reversible: boolean;
  /** The nodes would reboot for nothing but white space in cloud.conf. */
  whitespaceOnly: boolean;
  reasons: { effect: Effect; reversible: boolean; path: string; message: string }[];
}
