// The nodes' registries.conf, which the Image config and all mirror sets write together.

/** What one object says of one registry or repository. */
export interface RegistrySetting {
  scope: string;
  blocked?: boolean;
  insecure?: boolean;
  mirrors?: string[];
  /** The mirrors serve pulls by tag. Otherwise they serve only pulls by digest. */
  byTag?: boolean;
}

interface Registry {
  blocked: boolean;
  insecure: boolean;
  /** The mirrors for digests come first. */
  mirrors: { location: string; byTag: boolean }[];
}

export function liesWithin(scope: string, parent: string): boolean {
  if (parent.startsWith('*.')) return (scope.split(/[/:]/)[0] ?? '').endsWith(parent.slice(1));
  return scope === parent || scope.startsWith(`${parent}/`);
}

/** A scope inherits `blocked` and `insecure` from every scope around it, and mirrors from the nearest that has any. */
function registriesOf(settings: readonly RegistrySetting[]): Map<string, Registry> {
  const byScope = new Map<string, RegistrySetting[]>();
  for (const setting of settings) byScope.set(setting.scope, [...(byScope.get(setting.scope) ?? []), setting]);
  const wildcards = [...byScope.keys()].filter((scope) => scope.startsWith('*.'));
  const entries = [...byScope.keys()].map((scope): [string, Registry] => {
    const steps = scope.split('/');
    const parents = steps.map((_, i) => steps.slice(0, steps.length - i).join('/'));
    const chain = [...parents, ...wildcards.filter((each) => liesWithin(scope, each))].map(
      (each) => byScope.get(each) ?? [],
    );
    const mirrored = chain.find((level) => level.some(({ mirrors }) => mirrors)) ?? [];
    const mirrors = mirrored
      .flatMap(({ mirrors = [], byTag = false }) => mirrors.map((location) => ({ location, byTag })))
      .sort((a, b) => Number(a.byTag) - Number(b.byTag));
    const all = chain.flat();
    return [scope, { blocked: all.some((one) => one.blocked), insecure: all.some((one) => one.insecure), mirrors }];
  });
  return new Map(entries);
}

/**
 * Repeats the operator's own test. A node is spared the drain only if every image that it could pull before is still
 * the same image, which holds where the only change is added mirrors for digests.
 */
export function needsDrain(before: readonly RegistrySetting[], after: readonly RegistrySetting[]): boolean {
  const [was, is] = [registriesOf(before), registriesOf(after)];
  if ([...was.keys()].some((scope) => !is.has(scope))) return true;
  return [...is].some(([scope, registry]) => {
    const { blocked, insecure, mirrors } = registry;
    const old = was.get(scope);
    if (!old) return mirrors.length === 0 || mirrors.some(({ byTag }) => byTag);
    if (JSON.stringify(old) === JSON.stringify(registry)) return false;
    if (old.blocked !== blocked || old.insecure !== insecure) return true;
    const locations = new Set(mirrors.map(({ location }) => location));
    // The operator compares a mirror with the first old one at its location.
    const wasByTag = new Map(old.mirrors.toReversed().map(({ location, byTag }) => [location, byTag]));
    return (
      old.mirrors.some(({ location }) => !locations.has(location)) ||
      mirrors.some(({ location, byTag }) => byTag && !wasByTag.get(location))
    );
  });
}
