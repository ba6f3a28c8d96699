import type { KubeObject } from '../../domain/cluster/document.ts';
import { describeRef, type Ref } from '../../domain/cluster/refs.ts';
import { ALWAYS_READ } from '../../domain/kinds/agent-registry.ts';
import { servedKind } from '../../domain/kinds/api-schemas.ts';
import { problemOf, type SyncProblem } from '../diagnostics.ts';
import type { KubeClient } from './client.ts';
import { type HostStates, NO_HOSTS } from './hosts.ts';

export interface ObjectReading {
  ref: Ref;
  object?: KubeObject;
  problem?: SyncProblem;
  /** The cluster lacks the object's whole kind, and not just the object. */
  lacksKind?: boolean;
}

const READERS = 2;

export interface Reference {
  kind: 'Secret' | 'ConfigMap' | 'Namespace';
  namespace?: string;
  name: string;
}

export const referenceId = ({ kind, namespace, name }: Reference): string =>
  [kind, namespace, name].filter(Boolean).join('/');

/** The objects that one pass has read, each of them once. */
export class Snapshot {
  readonly readings = new Map<string, ObjectReading>();
  hosts: HostStates = NO_HOSTS;
  /** What the managed objects name and the cluster lacks, by identity. */
  missing: string[] = [];
  readonly #kube: KubeClient;

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  /** Like `read`, for objects whose kinds the cluster may lack. It runs API discovery first. */
  async readAnyKind(refs: readonly Ref[]): Promise<void> {
    if (refs.length === 0) return;
    const failure = await this.#kube.discover().catch((error: unknown) => ({ error }));
    for (const ref of refs) {
      if (failure) this.readings.set(describeRef(ref), { ref, problem: problemOf(failure.error, 'get', ref) });
      else if (!servedKind(this.#kube.apis, ref.kind)) this.readings.set(describeRef(ref), { ref, lacksKind: true });
    }
    await this.read(refs);
  }

  async read(refs: readonly Ref[]): Promise<void> {
    const queue = [...refs];
    let unreachable: SyncProblem | undefined;
    const reader = async (): Promise<void> => {
      for (let ref = queue.shift(); ref; ref = queue.shift()) {
        if (this.readings.has(describeRef(ref))) continue;
        // Once the server has failed to answer, the rest are not left to time out one by one.
        const reading: ObjectReading = { ref, problem: unreachable };
        this.readings.set(describeRef(ref), reading);
        if (unreachable) continue;
        try {
          reading.object = await this.#kube.get(ref);
        } catch (error) {
          reading.problem = problemOf(error, ref.name ? 'get' : 'list', ref);
          if (reading.problem.reason === 'ClusterUnreachable') unreachable = reading.problem;
        }
      }
    };
    await Promise.all(Array.from({ length: READERS }, reader));
  }

  /** Records what a write gave back. */
  update(ref: Ref, object: KubeObject | undefined): void {
    this.readings.set(describeRef(ref), { ref: this.readings.get(describeRef(ref))?.ref ?? ref, object });
  }

  readonly object = (ref: Ref): KubeObject | undefined => this.readings.get(describeRef(ref))?.object;

  lacksKind(ref: Ref): boolean {
    return this.readings.get(describeRef(ref))?.lacksKind ?? false;
  }

  /** Set where the API server failed to answer one of the reads that every pass starts with. */
  get unreachable(): SyncProblem | undefined {
    return this.problems(ALWAYS_READ).find(({ reason }) => reason === 'ClusterUnreachable');
  }

  problems(refs: readonly Ref[]): SyncProblem[] {
    return refs.flatMap((ref) => this.readings.get(describeRef(ref))?.problem ?? []);
  }
}
