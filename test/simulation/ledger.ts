// What people have asked for, as the hub has confirmed it, and which documents can be made of that.
// It is plain data, since a restore takes it back in time too.
import { alike, BASE, labelOf, patched } from './documents.ts';

export const OPEN_STATES = ['running', 'paused', 'rolling-back'];

export const newLedger = () => ({
  /** Oldest first. See `record`. */
  changes: [],
  /** By cluster: each list of unsettled changes that would explain all that it was served. Mostly there is one. */
  holdings: {},
  /** By cluster: the values that people were shown, and whether with a reboot. */
  shown: {},
  policies: {},
  held: {},
  tokens: {},
});

/**
 * A change is what people reviewed as one: `profiles` by name, null for a deletion, and `edits`, a patch for each
 * cluster. It `covers` itself and the unsettled changes that it takes over, by their numbers.
 */
export function record(ledger, { profiles = {}, edits = {}, ...more }) {
  const number = ledger.changes.length;
  const taken = newestUnsettled(ledger).filter((old) => profilesOf(ledger, old).some((name) => name in profiles));
  for (const old of taken) old.isSuperseded = true;
  const covers = [...taken.flatMap((old) => old.covers), number];
  ledger.changes.push({ number, profiles, edits, covers, ...more });
  return ledger.changes[number];
}

/** From now on every cluster sees it. */
export function settle(ledger, { covers }) {
  for (const number of covers) ledger.changes[number].isSettled = true;
  for (const [name, holdings] of Object.entries(ledger.holdings)) {
    ledger.holdings[name] = distinct(holdings.map((holding) => without(holding, { covers })));
  }
}

export const newestUnsettled = ({ changes }) => changes.filter((each) => !each.isSettled && !each.isSuperseded);
export const profilesOf = ({ changes }, { covers }) => covers.flatMap((each) => Object.keys(changes[each].profiles));

export const including = (holding, { covers }) => [...new Set([...holding, ...covers])].sort((a, b) => a - b);
export const without = (holding, { covers }) => holding.filter((number) => !covers.includes(number));
export const distinct = (holdings) => [...new Map(holdings.map((holding) => [holding.join(), holding])).values()];

export const profilesIn = (changes) => Object.assign({}, ...changes.map(({ profiles }) => profiles));
export const ownIn = (changes, name) => patched({}, Object.assign({}, ...changes.map(({ edits }) => edits[name])));

/** The effective document of a cluster that has the unsettled changes in `holding`. */
export function compose({ changes }, name, holding) {
  const seen = changes.filter(({ isSettled, number }) => isSettled || holding.includes(number));
  const own = ownIn(seen, name);
  const layers = Object.entries(profilesIn(seen)).filter(([profile, spec]) => spec && own[labelOf(profile)] === 'in');
  const inherited = Object.assign(
    {},
    BASE,
    ...layers.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => each.config),
  );
  return { ...inherited, ...own, isWindowInherited: !own.window };
}

/** The document that a cluster is to get once nothing holds it back, with no further move of a rollout. */
export const presentOf = (ledger, name) => compose(ledger, name, ledger.holdings[name][0]);

/** Whether the cluster's document differs with and without the change. */
export function matters(ledger, name, change, holding) {
  return !alike(compose(ledger, name, including(holding, change)), compose(ledger, name, without(holding, change)));
}

/** Whether the cluster has yet to get some of the change. */
export function lacks(ledger, name, change) {
  return ledger.holdings[name].every(
    (holding) => !alike(compose(ledger, name, holding), compose(ledger, name, including(holding, change))),
  );
}

/** Whether the cluster has yet to lose some of the change. */
export function keeps(ledger, name, change) {
  return ledger.holdings[name].every(
    (holding) => !alike(compose(ledger, name, holding), compose(ledger, name, without(holding, change))),
  );
}

/** What takes a settled change back, and leaves the later edits. A profile keeps its present pacing. */
export function inverseOf({ changes }, { number, covers }) {
  const others = changes.filter((each) => !covers.includes(each.number));
  const [now, before] = [profilesIn(changes), profilesIn(others.filter((each) => each.number < number))];
  const undone = covers.map((each) => changes[each]);
  const profiles = Object.keys(profilesIn(undone)).map((name) => [
    name,
    before[name] ? { ...before[name], pacing: (now[name] ?? before[name]).pacing } : null,
  ]);
  const names = new Set(undone.flatMap(({ edits }) => Object.keys(edits)));
  return {
    profiles: Object.fromEntries(profiles),
    owns: Object.fromEntries([...names].map((name) => [name, ownIn(others, name)])),
  };
}

export function forget(ledger, name) {
  for (const { edits } of ledger.changes) delete edits[name];
  for (const byCluster of [ledger.holdings, ledger.shown, ledger.held]) delete byCluster[name];
}

export function policiesOf({ policies }, document) {
  return Object.values(policies).filter((policy) => policy && selects(policy, document));
}

export function selects({ selector }, document) {
  const [key, value] = selector.split('=');
  return selector === '' || document[key] === value;
}
