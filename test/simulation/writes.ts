// Sends edited files to the hub, by a plan or by a direct write, and enters what it accepts in the ledger.
import {
  BASE_PROFILE,
  clusterBody,
  flatten,
  labelOf,
  nested,
  patchFrom,
  policyBody,
  profileBody,
} from './documents.ts';
import { ownIn, profilesIn, profilesOf, record, settle } from './ledger.ts';
import { changedFiles, filesAfter, filesOf } from './repository.ts';

const OWNER = 'git';

export const optionsOf = ({ glass }) => (glass ? { headers: { 'fleetconf-break-glass': 'Incident' } } : undefined);

function documentsOf({ profiles = {}, owns, policies = {} }) {
  const listed = (kind, files, bodyOf) =>
    Object.entries(files).flatMap(([name, file]) => (file ? [{ kind, name, ...bodyOf(file, name) }] : []));
  return [
    ...listed('Profile', profiles, (file, name) => profileBody(name, file)),
    ...listed('Cluster', owns, clusterBody),
    ...listed('Policy', policies, policyBody),
  ];
}

const OF_BASE = { kind: 'Profile', name: 'base', ...BASE_PROFILE };
export const putBase = (world) =>
  world.call('POST', 'plans', { documents: [OF_BASE] }).then(({ id }) => applyPlan(world, id));

const applyPlan = (world, id, step = {}) => world.call('POST', `plans/${id}/apply`, undefined, optionsOf(step));

/** It is approved only once the hub has refused it without. Gives the plan as it was shown, and as it was applied. */
export async function planAndApply(world, request, step = {}) {
  const shown = await world.call('POST', 'plans', request);
  if (!shown) return undefined;
  let applied = await applyPlan(world, shown.id, step);
  const isApproved = !applied && world.lastRefusal === 403;
  if (isApproved) {
    await world.call('POST', `plans/${shown.id}/approve`, undefined, { token: world.ledger.tokens.approver });
    applied = await applyPlan(world, shown.id, step);
  }
  if (applied && step.twice) await applyPlan(world, shown.id, step);
  return applied && { shown, applied, isApproved };
}

/** It changes nothing, except that after a restore it lets the hub serve these clusters again. */
export async function applyAgain(world, files) {
  const outcome = await planAndApply(world, { documents: documentsOf(files), owner: OWNER });
  if (!outcome) return;
  world.judge.onShown(outcome.shown);
  world.judge.onAct(Object.keys(files.owns));
  await world.tickAndLook();
}

async function byPlan(world, step, files, changed) {
  const prune = Object.values({ ...changed.profiles, ...changed.policies }).includes(null);
  // What a direct write made has no owner, and no plan would prune it.
  if (prune) await applyAgain(world, filesOf(world.ledger));
  const sent = prune ? files : changed;
  const outcome = await planAndApply(world, { documents: documentsOf(sent), owner: OWNER, prune }, step);

  if (!outcome) return undefined;
  const rollouts = outcome.applied.changes.filter(({ kind, action }) => kind === 'Profile' && action !== 'none');
  return { ...outcome, rollouts: Object.fromEntries(rollouts.map(({ name, rollout }) => [name, rollout])) };
}

/** A cluster's reply has its one diff, where others have groups. */
const asGroups = (name, reply) => ({
  groups: [reply, ...(reply.outstanding ?? [])].map((each) => ({ ...each, clusters: [name] })),
});

async function direct(world, step, { profiles, owns }) {
  const [[name, file]] = Object.entries({ ...profiles, ...owns });
  const send = (method, path, body?) => world.callTwice(step, method, path, body, optionsOf(step));
  if (name in profiles) {
    const shown = await (file
      ? send('PUT', `profiles/${name}`, profileBody(name, file))
      : send('DELETE', `profiles/${name}`));
    return shown && { shown, rollouts: { [name]: shown.status.rollout } };
  }
  const patch = patchFrom(ownIn(world.ledger.changes, name), file);
  // A patch that removes a nested field would leave its empty parent behind.
  const isPatch = name in world.ledger.holdings && !Object.values(patch).includes(null);
  const reply = await send(isPatch ? 'PATCH' : 'PUT', `clusters/${name}`, isPatch ? nested(patch) : clusterBody(file));
  return reply && { shown: asGroups(name, reply), rollouts: {} };
}

/** One file may go by a direct write. If that needs an approval, it goes by a plan after all. */
export async function write(world, step) {
  const files = filesAfter(world, step.edits);
  const changed = changedFiles(world.ledger, files);
  const [count, ofPolicies] = [{ ...changed.profiles, ...changed.owns }, changed.policies].map(
    (each) => Object.keys(each).length,
  );
  if (count + ofPolicies === 0) return;
  const isDirect = step.direct && count === 1 && ofPolicies === 0;
  let outcome = isDirect && (await direct(world, step, changed));
  if (!outcome && (!isDirect || world.lastRefusal === 403)) outcome = await byPlan(world, step, files, changed);
  world.tally(outcome ? 'writes' : 'refused writes');
  if (outcome) await enter(world, changed, { ...outcome, hasGlass: step.glass });
}

export async function rollBackCluster(world, step, { name, listed }) {
  const revision = Math.max(1, listed.revision - step.by);
  const reply = await world.call('POST', `clusters/${name}/rollback`, { revision });
  if (!reply) return;
  const changed = { profiles: {}, owns: { [name]: flatten(reply) }, policies: {} };
  await enter(world, changed, { shown: asGroups(name, reply), rollouts: {} });
}

/** The strictest of several profiles' limits. */
function strictest(all) {
  const of = (pick, key) => pick(...all.map((pacing) => pacing[key] ?? Infinity));
  return {
    ...Object.fromEntries(['maxConcurrent', 'maxFailures', 'deadlineSeconds'].map((key) => [key, of(Math.min, key)])),
    soakSeconds: of(Math.max, 'soakSeconds'),
    approvedRings: all.flatMap(({ approvedRing }) => approvedRing ?? []),
  };
}

/** Profiles that share a cluster are one change, whatever the hub makes of them, with the edits of their clusters. */
function recordChanges(ledger, { profiles, owns }, { rollouts, hasGlass, isUndo }) {
  const before = filesOf(ledger);
  const edits = Object.fromEntries(
    Object.entries(owns).map(([name, own]) => [name, patchFrom(before.owns[name] ?? {}, own)]),
  );
  const selects = (name) => (profile) =>
    [before.owns[name], owns[name]].some((own) => own?.[labelOf(profile)] === 'in');
  const names = Object.keys(profiles);
  const isOne =
    new Set(names.map((name) => rollouts[name]?.id)).size === 1 ||
    Object.values(before.owns).some(({ a, b }) => a === 'in' && b === 'in');
  const apart = ['a', 'b'].map((label) => names.filter((name) => labelOf(name) === label));
  const groups = (isOne ? [names] : apart).filter((group) => group.length > 0);
  const changes = groups.map((group) => {
    const pacings = group.flatMap((name) => (profiles[name] ?? before.profiles[name]).pacing ?? []);
    const { id, state } =
      group.map((name) => rollouts[name]).findLast((each) => each?.state !== 'completed') ?? rollouts[group[0]] ?? {};
    const change = record(ledger, {
      profiles: Object.fromEntries(group.map((name) => [name, profiles[name]])),
      pacing: pacings.length > 0 ? strictest(pacings) : undefined,
      ...{ id, state: 'running', approved: [], hasGlass, isUndo },
    });
    for (const name of Object.keys(edits)) {
      if (!profilesOf(ledger, change).some(selects(name))) continue;
      const { paused, ...rest } = edits[name];
      change.edits[name] = rest;
      // Pausing waits for no wave.
      edits[name] = paused === undefined ? {} : { paused };
    }
    if (!change.pacing && state === 'completed') settle(ledger, change);
    return change;
  });
  if (Object.keys(edits).length > 0) settle(ledger, record(ledger, { edits }));
  return changes;
}

/** Enters an accepted write, and gives its changes. */
export async function enter(world, changed, outcome) {
  const { ledger, judge } = world;
  const before = structuredClone({ changes: ledger.changes, holdings: ledger.holdings, policies: ledger.policies });
  const changes = recordChanges(ledger, changed, outcome);
  Object.assign(ledger.policies, changed.policies);
  for (const name of Object.keys(changed.owns).filter((each) => !(each in ledger.holdings))) {
    ledger.holdings[name] = [[]];
    ledger.tokens[name] = (await world.call('POST', `clusters/${name}/tokens`)).token;
  }
  judge.onWrite({ ...outcome, before, changed, changes, profilesBefore: profilesIn(before.changes) });
  return changes;
}
