// A platform is one value of Infrastructure's `platformSpec.type`, such as AWS. Each has a row in `traits.ts`, with
// what the agent must know too, and a `Platform` in `registry.ts`: its schema, what is fixed at installation, how its
// cloud config is rendered, and how its section of an install-config is imported. `cloud-conf/source.ts` explains the
// two stages.

import type { z } from 'zod';
import type { Struct } from '../cloud-conf/decode.ts';
import type { CloudFile } from '../cloud-conf/file.ts';
import { type CloudFindings, type CloudRule, cloudFinding } from '../cloud-conf/rules.ts';
import type { CloudSource } from '../cloud-conf/source.ts';
import type { ClusterDocument, ReleaseAndGates } from '../cluster/document.ts';
import type { Finding } from '../findings/finding.ts';
import { formatPath, type JsonObject, type Path, sameJson, valueAt } from '../json/value.ts';
import type { Constraint } from '../schema/shape.ts';

export const SPEC = ['infrastructure', 'spec', 'platformSpec'];
export const STATUS = ['infrastructure', 'status', 'platformStatus'];

export const METADATA_ADDRESS = '169.254.169.254';

export const CCM = 'the cloud controller manager';

export interface RenderContext {
  document: ClusterDocument;
  target: ReleaseAndGates;
  source: CloudSource;
  report: CloudFindings;
}

/** How a platform's operators make the nodes' and the cloud controller manager's files from the source. */
export interface CloudProvider {
  /** Stage 1, where it does more than copy the file. Stage 2 reads its result. Returns undefined on a syntax error. */
  nodeConfig?(file: CloudFile, context: RenderContext): CloudFile | undefined;
  /** Stage 2. Returns undefined on a syntax error. */
  ccmConfig(file: CloudFile, context: RenderContext): string | undefined;
  /** Reports what the two stages refuse in Infrastructure. */
  checkInfrastructure?(context: RenderContext): void;
  /** The machine config operator fails without a cloud.conf. */
  nodesNeedFile?: true;
  /** The cloud controller manager does not start without a file of its own. */
  ccmNeedsFile?: true;
  /**
   * The known keys of its files, as a struct for each format. Values under any other key are redacted. Leave out keys
   * that hold a login. Keys that take only a boolean or a small number are optional, as those are never redacted.
   */
  files: Struct[];
  /** A user name in the file counts as a credential. */
  userIsCredential?: true;
  /** The rule for a spec that names another platform, where an operator refuses that. */
  typeMismatchRule?: CloudRule;
  /** Matches text that only this provider's cloud.conf has, so that an import can tell the platform. */
  dialect: RegExp;
  /** Returns the platform's status, if the keys of a JSON or YAML cloud.conf show that the file is this platform's. */
  recognise?(conf: JsonObject): JsonObject | undefined;
}

/** A section of an install-config. It records which fields are taken, since the others are not imported. */
export interface InstallSection {
  at(key: string): InstallSection;
  /** Reads a field without taking it. */
  peek(key: string): unknown;
  take(key: string): unknown;
  pick(...keys: string[]): JsonObject;
  each<Item>(key: string, convert: (entry: InstallSection) => Item): Item[] | undefined;
}

/** What the installer makes of a platform's section, and the network defaults that it has for that platform. */
export interface Installed {
  spec?: JsonObject;
  status?: JsonObject;
  machineNetwork?: string;
  /** Called only for a cluster that runs OVN-Kubernetes. */
  ovnKubernetesConfig?(networking: InstallSection, hasEdgePool: boolean): JsonObject;
}

/** An effect of writing a platform's spec. `message` is the start of a sentence, such as "The file changes, so". */
export interface SpecImpact {
  effect: 'nodes-reboot' | 'pods-restart';
  path: Path;
  message: string;
}

/** A platform states only the members that apply to it. */
export interface Platform {
  title: string;
  /** The schemas of its field in `platformSpec` and in `platformStatus`. Without one, that field must be empty. */
  spec?: z.ZodType;
  status?: z.ZodType;
  /** Constraints on `platformSpec` as a whole. */
  specRules?: Constraint[];
  /** What a change to its writable fields does, beyond what the rendered files show. */
  specImpact?(before: ClusterDocument, after: ClusterDocument): SpecImpact[];
  /** The lists in its spec that an operator copies to the status. The agent does not write them. */
  copiedLists?: string[];
  /** The entries that the network operator adds to the Proxy's noProxy, given the platform's status. */
  noProxy?(status: JsonObject): string[];
  /** The checks of what cannot change after installation. */
  changeRules?: ChangeRule[];
  /** Absent where OpenShift runs no cloud controller manager. */
  cloudProvider?: CloudProvider;
  /** Absent where an install-config cannot name the platform. */
  fromInstallConfig?(section: InstallSection): Installed;
}

type ChangeRule = (before: ClusterDocument, after: ClusterDocument) => Finding[];

/** Refuses a change to a field that is set on both sides. A field that holds its `placeholder` counts as not set. */
export function frozen(path: Path, placeholder?: string): ChangeRule {
  return (before, after) => {
    const [was, wanted] = [valueAt(before, path), valueAt(after, path)];
    if ([was, wanted].some((value) => !value || value === placeholder) || sameJson(was, wanted)) return [];
    const message = `This is fixed once set, and the cluster has ${JSON.stringify(was).slice(0, 200)}. Keep that value, or leave the field out.`;
    return [cloudFinding('install-fact', formatPath(path), message)];
  };
}

/** Freezes fields of a platform's status, each given as a dotted path. */
export function frozenStatus(platformKey: string, ...fields: string[]): ChangeRule[] {
  return fields.map((field) => frozen([...STATUS, platformKey, ...field.split('.')]));
}
