import type { MaintenanceWindow } from './fleet/window.ts';
import type { JsonObject } from './json.ts';

export type FeatureSet = 'Default' | 'TechPreviewNoUpgrade' | 'CustomNoUpgrade';
export type Labels = Record<string, string>;
export type Mode = 'enforce' | 'observe';

export interface CloudConfig {
  /** With neither `data` nor `binaryData`, the source ConfigMap is not managed. */
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
  /** Where the rendered cloud.conf goes; `false` keeps it out of the cluster. */
  renderTo?: { namespace?: string; name?: string } | false;
}

/** A document that has passed the schema layer. */
export interface ClusterDocument {
  labels?: Labels;
  release?: string;
  featureSet?: FeatureSet;
  featureGates?: Record<string, boolean>;
  network?: { spec?: JsonObject };
  operatorNetwork?: { spec?: JsonObject };
  infrastructure?: { spec?: JsonObject; status?: JsonObject };
  cloudConfig?: CloudConfig;
  machineSets?: Record<string, { providerSpec?: JsonObject }>;
  addressing?: { domain?: string; machineNetwork?: string[] };
  waive?: string[];
  /** Values for the `${vars.NAME}` references in profiles. */
  vars?: Record<string, string>;
  mode?: Mode;
  paused?: boolean;
  maintenanceWindow?: MaintenanceWindow;
}

/** What decides which fields and rules a cluster has. */
export interface Target {
  /** Major and minor only: `4.20`. */
  release: string;
  featureSet: FeatureSet;
  /** The gates that are on. */
  gates: ReadonlySet<string>;
}

export interface KubeObject extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string } & JsonObject;
}

/** What an agent saw in its cluster. Nothing vouches for the shape of the objects, which a newer release may extend. */
export interface Observed {
  release?: string;
  featureSet?: string;
  featureGates?: Record<string, boolean>;
  network?: { spec?: JsonObject; status?: JsonObject };
  operatorNetwork?: { spec?: JsonObject };
  /** The network operator's record of the spec it last applied. */
  appliedOperatorNetwork?: { spec?: JsonObject };
  infrastructure?: { spec?: JsonObject; status?: JsonObject };
  /** The source ConfigMap. */
  cloudConfig?: Pick<CloudConfig, 'data' | 'binaryData'>;
}
