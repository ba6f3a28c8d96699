// Reads the nodes, their networks, and how far each has got with the NMState policies. These lists can be long, so
// they are read in pages, kept only as summaries, and not watched.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { HOST_LISTS, type Ref } from '../../domain/cluster/refs.ts';
import { networkSummary, nodeSummary, type ReportedNode } from '../../domain/hosts/report.ts';
import { integerAt, objectsAt, textAt } from '../../domain/json/value.ts';
import { problemOf, type SyncProblem, shorten } from '../diagnostics.ts';
import type { KubeClient } from './client.ts';

/** How far one node has got with one policy. */
export interface Enactment {
  generation?: number;
  /** The condition that is True. */
  state?: string;
  message?: string;
  since?: string;
}

export interface HostStates {
  nodes: ReportedNode[];
  /** By `NODE.POLICY`, which is an enactment's name. */
  enactments: ReadonlyMap<string, Enactment>;
  /** Why a list could not be read. `nodes` are then those of the last pass that could. */
  problem?: SyncProblem;
}

export const NO_HOSTS: HostStates = { nodes: [], enactments: new Map() };

const STATES = ['Failing', 'Aborted', 'Progressing', 'Pending', 'Available'];

function enactmentSummary(enactment: KubeObject): Enactment {
  const conditions = objectsAt(enactment, 'status', 'conditions').filter(({ status }) => status === 'True');
  const condition = STATES.map((state) => conditions.find(({ type }) => type === state)).find(Boolean);
  return {
    generation: integerAt(enactment, 'status', 'policyGeneration'),
    state: textAt(condition, 'type'),
    message: shorten(textAt(condition, 'message') ?? '', 500),
    since: textAt(condition, 'lastTransitionTime'),
  };
}

export class HostReader {
  readonly #kube: KubeClient;
  readonly #maxAgeMs: number;
  #nodes: ReportedNode[] = [];
  #readAt = 0;

  constructor(kube: KubeClient, maxAgeMs: number) {
    this.#kube = kube;
    this.#maxAgeMs = maxAgeMs;
  }

  /**
   * Reads the nodes if the last reading is old. With `forPolicies` it always does, and the enactments too, since a
   * write depends on them.
   */
  async read(forPolicies: boolean): Promise<HostStates> {
    let reading: Ref = HOST_LISTS.nodes;
    const list = async <T>(ref: Ref, summarise: (object: KubeObject) => T): Promise<Map<string, T>> => {
      reading = ref;
      const summaries = new Map<string, T>();
      for await (const object of this.#kube.list(ref)) summaries.set(object.metadata.name, summarise(object));
      return summaries;
    };
    try {
      if (forPolicies || Date.now() - this.#readAt >= this.#maxAgeMs) {
        this.#readAt = Date.now();
        const nodes = await list(HOST_LISTS.nodes, nodeSummary);
        const networks = await list(HOST_LISTS.states, networkSummary);
        this.#nodes = [...nodes.values()].map((node) => ({ ...node, network: networks.get(node.name) }));
      }
      const enactments = forPolicies ? await list(HOST_LISTS.enactments, enactmentSummary) : NO_HOSTS.enactments;
      return { nodes: this.#nodes, enactments };
    } catch (error) {
      const problem = problemOf(error, 'list', reading);
      if (problem.lasting) this.#nodes = [];
      return { ...NO_HOSTS, nodes: this.#nodes, problem };
    }
  }
}
