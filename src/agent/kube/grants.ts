// What RBAC lets the agent do, by SelfSubjectRulesReview, which every account may create.

import { groupOf } from '../../domain/cluster/object-list.ts';
import { REVIEWED_NAMESPACES, type Ref, type Verb } from '../../domain/cluster/refs.ts';
import { sameJson } from '../../domain/json/value.ts';
import {
  ANY_NAME_GRANT,
  groupResource,
  kindGrant,
  nameGrant,
  READ_VERBS,
  readGrant,
  WRITE_VERBS,
} from '../../domain/kinds/grants.ts';
import { sameUnordered } from '../apply/compare.ts';
import type { KubeClient, ResourceRule } from './client.ts';

/** A review is always of one namespace. In one that has no Role, it shows what holds everywhere. */
const EVERYWHERE = 'fleetconf-no-namespace';
const MAX_NAMESPACES = 20;
/** These keep the list within the limits of a report's `agent.features`. */
const MAX_GRANTS = 400;
const MAX_GRANT_LENGTH = 316;

const covers = (list: string[] | undefined, value: string): boolean =>
  Boolean(list?.includes(value) || list?.includes('*'));

const isFor = (rule: ResourceRule, verb: string, group: string, resource: string): boolean =>
  covers(rule.verbs, verb) && covers(rule.apiGroups, group) && covers(rule.resources, resource);

const pairsOf = ({ apiGroups = [], resources = [] }: ResourceRule): [group: string, resource: string][] =>
  apiGroups.flatMap((group) => resources.map((resource): [string, string] => [group, resource]));

export class Grants {
  readonly #kube: KubeClient;
  #rules = new Map<string, ResourceRule[]>();
  #polls = 0;

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  /** `inUse` are the namespaces of the objects that are granted by name. If a review fails, the last rules stand. */
  async read(inUse: readonly string[]): Promise<void> {
    this.#rules = await this.#review(inUse).catch(() => this.#rules);
  }

  async #review(inUse: readonly string[]): Promise<Map<string, ResourceRule[]>> {
    const everywhere = await this.#kube.reviewRules(EVERYWHERE);
    // The manifest allows `get` on each namespace in which it gives the agent a Role.
    const withRole = everywhere
      .filter((rule) => isFor(rule, 'get', '', 'namespaces'))
      .flatMap(({ resourceNames = [] }) => resourceNames);
    const rules = new Map([[EVERYWHERE, everywhere]]);
    for (const namespace of [...new Set([...REVIEWED_NAMESPACES, ...inUse, ...withRole])].slice(0, MAX_NAMESPACES))
      rules.set(namespace, await this.#kube.reviewRules(namespace));
    return rules;
  }

  /** Reviews one namespace on each call, in turn. A new rule in the ClusterRole shows in any of them. */
  async haveChanged(): Promise<boolean> {
    const [namespace, known] = [...this.#rules][this.#polls++ % this.#rules.size] ?? [];
    if (!namespace) return false;
    const rules = await this.#kube.reviewRules(namespace).catch(() => known);
    return !sameUnordered(rules, known);
  }

  /** Whether the agent has this verb on one object or, where `ref` has no name, on all of its kind. */
  may(verb: Verb, { kind, namespace = EVERYWHERE, name }: Ref): boolean {
    return (this.#rules.get(namespace) ?? this.#rules.get(EVERYWHERE) ?? [])
      .filter((rule) => isFor(rule, verb, groupOf(kind), kind.resource ?? ''))
      .some(({ resourceNames }) => !resourceNames?.length || resourceNames.includes(name));
  }

  /** The resources on all of whose objects the agent has these verbs, or only `*`. */
  #wholeKinds(verbs: readonly string[]): string[] {
    const rules = (this.#rules.get(EVERYWHERE) ?? []).filter(({ resourceNames }) => !resourceNames?.length);
    const allowed = ([group, resource]: [string, string]): boolean =>
      verbs.every((verb) => rules.some((rule) => isFor(rule, verb, group, resource)));
    if (allowed(['*', '*'])) return ['*'];
    const served = Object.entries(this.#kube.apis ?? {}).flatMap(([apiVersion, kinds]) =>
      Object.values(kinds).map(({ resource }): [string, string] => [groupOf({ apiVersion }), resource]),
    );
    const stated = rules.flatMap(pairsOf);
    const candidates = stated.some((pair) => pair.includes('*')) ? [...stated, ...served] : stated;
    const pairs = candidates.filter((pair) => !pair.includes('*') && allowed(pair));
    return [...new Set(pairs.map((pair) => groupResource(...pair)))].sort();
  }

  readableKinds(): string[] {
    return this.#wholeKinds(READ_VERBS);
  }

  /** The grants for a report, as `domain/kinds/grants.ts` spells them. */
  list(): string[] {
    const kinds = this.#wholeKinds([...READ_VERBS, ...WRITE_VERBS]);
    const everywhere = this.#rules.get(EVERYWHERE) ?? [];
    const named = [...this.#rules].flatMap(([namespace, rules]) =>
      rules
        .filter((rule) => covers(rule.verbs, 'patch'))
        .filter((rule) => namespace === EVERYWHERE || !everywhere.some((other) => sameJson(rule, other)))
        .flatMap((rule) =>
          pairsOf(rule).flatMap(([group, resource]) => {
            const [name, prefix] = [groupResource(group, resource), namespace === EVERYWHERE ? '' : `${namespace}/`];
            if (rule.resourceNames?.length) return rule.resourceNames.map((each) => nameGrant(name, prefix + each));
            // A rule that someone has added for a whole kind has no names to list, so it counts as a grant for any
            // name.
            return kinds.includes(name) || resource === 'machineconfigpools' ? [] : ANY_NAME_GRANT;
          }),
        ),
    );
    const all = [...new Set(named.sort()), ...kinds.map(kindGrant), ...this.readableKinds().map(readGrant)];
    return all.filter(({ length }) => length <= MAX_GRANT_LENGTH).slice(0, MAX_GRANTS);
  }
}
