import type { KubeObject, Mode, Observed } from './document.ts';
import type { MaintenanceWindow } from './fleet/window.ts';
import type { JsonObject } from './json.ts';

/** Rises only when an agent that ignores unknown fields would misread a bundle. */
export const PROTOCOL_VERSION = 1;
export const PROTOCOL_HEADER = 'fleetconf-protocol';

/** A token's prefix tells an agent whether it must trade the token, may rotate it, or just use it. */
export const TOKEN_PREFIX = { static: 'fc_', enrolment: 'fce_', enrolled: 'fca_' } as const;

export const MAX_WAIT_SECONDS = 120;

export const MANAGED_PARTS = ['network', 'operatorNetwork', 'infrastructure', 'cloudConfig', 'machineSets'] as const;
export type ManagedPart = (typeof MANAGED_PARTS)[number];

/** Fixed when the cluster was installed. */
export interface InstallFacts {
  platform?: string;
  azureCloud?: string;
  awsRegion?: string;
}

export interface Bundle {
  protocol: number;
  /** Differs when a cluster is registered anew, which starts its revisions again at 1. */
  uid: string;
  revision: number;
  /** Of `objects`. */
  digest: string;
  objects: KubeObject[];
  /** The parts that the document has. One that it lacks is not managed, which differs from an empty one. */
  parts: ManagedPart[];
  /** Infrastructure's whole `spec.platformSpec`, used only to create that object where it is absent. */
  platformSpec?: JsonObject;
  mode: Mode;
  release: string;
  facts: InstallFacts;
  waive: string[];
  /** Stage 1 as the hub rendered it, to compare with the cluster's own. */
  cloudConf: string | null;
  /** The newest revision up to this one that may reboot nodes, or 0. */
  rebootRevision: number;
  /** An agent that has not applied `rebootRevision` changes nothing outside this window. */
  maintenanceWindow?: MaintenanceWindow;
}

export interface Condition {
  /** The hub reads Available, Progressing, Degraded and Drifted, and stores any other. */
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface ObjectReport {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  /** Unchanged, Applied, Differs, Failed or Skipped. */
  state: string;
  /** The fields that differ. Never their values, which may be secret. */
  paths?: string[];
  message?: string;
}

export interface StatusReport {
  /** 0 until a revision has been applied whole. */
  appliedRevision: number;
  /** The revision that the conditions speak of, where that is not the applied one. */
  attemptedRevision?: number;
  conditions: Condition[];
  objects?: ObjectReport[];
  /** Left out, the hub keeps the last one. */
  observed?: Observed;
}
