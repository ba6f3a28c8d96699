// A cluster document is all the config of one cluster: the envelope, which holds fleetconf's own fields, and the
// managed parts, which become objects in the cluster. This file holds only types, so the agent imports it without
// loading zod.
import type { JsonObject } from '../json/value.ts';
import type { Handling, KubeObject } from '../model/objects.ts';
import type { Rendered } from '../model/verdict.ts';
import type { Envelope } from './envelope.ts';

export type { KubeObject, Observed } from '../model/objects.ts';

export type FeatureSet = NonNullable<Envelope['featureSet']>;
export type Labels = NonNullable<Envelope['labels']>;
export type Mode = NonNullable<Envelope['mode']>;

export interface CloudConfig {
  /** With neither `data` nor `binaryData`, the source ConfigMap is not managed. */
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
  /** Where the rendered cloud.conf goes; `false` keeps it out of the cluster. */
  renderTo?: { namespace?: string; name?: string } | false;
}

/**
 * The keys of a document that describe objects of the cluster. Each belongs to one managed kind. These types are looser
 * than the kinds' schemas on purpose: ratcheting lets an unchanged invalid value through, so a spec may hold anything.
 */
interface ManagedParts {
  network?: { spec?: JsonObject };
  operatorNetwork?: { spec?: JsonObject };
  infrastructure?: { spec?: JsonObject; status?: JsonObject };
  cloudConfig?: CloudConfig;
  machineSets?: Record<string, { providerSpec?: JsonObject }>;
  proxy?: { spec?: JsonObject };
  trustBundle?: { data?: Record<string, string> };
  objects?: KubeObject[];
}

export type ManagedPart = keyof ManagedParts;

/** A document that has passed the schema layer. */
export interface ClusterDocument extends Envelope, ManagedParts {}

/** A target: the release and feature gates that decide which fields and rules a cluster has. */
export interface ReleaseAndGates {
  /** Major and minor only: `4.20`. */
  release: string;
  featureSet: FeatureSet;
  /** The gates that are on. */
  gates: ReadonlySet<string>;
}

export interface RenderedDocument {
  document: ClusterDocument;
  rendered: Rendered;
  /** The parts and objects that have left the document, whose earlier values the agent is to restore. */
  restore?: { parts: string[]; objects: KubeObject[]; handling?: Handling[] };
}
