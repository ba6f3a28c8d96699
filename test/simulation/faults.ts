// Faults that the hub has had, as edits of today's source. Each names the guarantee that its seed then breaks.
// When an edit no longer fits, make the same mistake in the new code, and run `npm run simulate -- --fault NAME`.

const edit = (file, from, to) => ({ file: `${file}.ts`, from, to });
const inDelivery = (file, from, to) => edit(`domain/delivery/${file}`, from, to);
const fault = (guarantee, seed, ...edits) => ({ guarantee, seed, edits });

const COUNTED = 'disrupted.filter(({ member, cluster }) =>';
const countsOnly = (condition) =>
  inDelivery('waves', COUNTED, `disrupted.filter(({ member }) => ${condition}).filter(({ member, cluster }) =>`);
const goingBackWith = (fields) =>
  inDelivery(
    'membership',
    '...asMoved(member, move), backRevision',
    `...asMoved(member, move), ${fields}, backRevision`,
  );
const takingLeaves = (fields) =>
  edit(
    'domain/changes/variants',
    'this.sources = withoutRollout(this.sources, rollout);',
    `const left = withoutRollout(this.sources, rollout); this.sources = { ...left, ${fields} }; this.#composed.clear();`,
  );

export const FAULTS = {
  'window-leaves-with-profile': fault(
    1,
    563,
    inDelivery('candidate', 'if (newest.delivery.rebootRevision > (row.appliedRevision ?? 0))', 'if (false)'),
  ),
  'rollback-reboots-all': fault(
    2,
    6636,
    inDelivery('waves', 'this.#limit = rollout.allAtOnce ?', 'this.#limit = isBack ?'),
  ),
  'other-rollout-takes-no-place': fault(2, 16365, countsOnly("member.state === 'failed'")),
  'deadline-frees-place': fault(2, 9410, countsOnly("member.state !== 'failed'")),
  'restart-allows-reboot': fault(
    2,
    16365,
    inDelivery('waves', 'return this.#rebooting.has(name) ||', 'return true ||'),
  ),
  'no-limit-across-causes': fault(2, 173, inDelivery('limits', 'if (full) return', 'if (false) return')),
  'no-default-limit': fault(2, 517, inDelivery('limits', 'if (ofPolicies.length > 0 ||', 'if (true ||')),
  'rollback-passes-migration': fault(2, 32, inDelivery('waves', '(isBack && cluster.procedure)', 'false')),
  'passed-stays-passed': fault(
    3,
    4118,
    inDelivery('judge', 'if (fault) return', "if (fault && state !== 'passed') return"),
  ),
  'unheard-after-soak': fault(
    3,
    1834,
    inDelivery('judge', 'return lastSeen >= secondsAfter(', 'return gate.now >= secondsAfter('),
    inDelivery(
      'judge',
      'earliest(silentFrom, overdue && dueAt)',
      'earliest(silentFrom, overdue ? dueAt : secondsAfter(cluster.healthySince, rollout.policy.soakSeconds))',
    ),
  ),
  'overridden-canary-passes': fault(3, 2088, inDelivery('membership', 'if (!hasValuesOfMove)', 'if (false)')),
  'outage-counts-against-deadline': fault(4, 68, inDelivery('judge', 'uptime && reconnectedAt(uptime)]', 'null]')),
  'restore-downgrades': fault(
    4,
    36,
    edit('hub/polls/lost-bundle', 'const isLost = etag !== undefined &&', 'const isLost = lostHold &&'),
  ),
  'restore-lifts-hold': fault(
    4,
    22,
    edit('hub/polls/lost-bundle', 'const lostHold = wasHeld !== undefined', 'const lostHold = false'),
  ),
  'restore-goes-on': fault(
    'stops',
    13210,
    edit('hub/service/operations', 'await changeRollout(', 'if (false) await changeRollout('),
  ),
  'reverted-when-written': fault(5, 2144, goingBackWith("state: 'reverted'")),
  'rollback-erases-failure': fault(5, 7282, goingBackWith('failure: null')),
  'listing-ignores-reports': fault(5, 391, edit('domain/changes/reported-facts', '...(release && { release }),', '')),
  'diff-ignores-holds': fault(
    6,
    248,
    edit('domain/changes/summary', 'isWhole ? steps :', 'true ? [impactOf(before, after)] :'),
  ),
  'policy-plan-hides-reboots': fault(
    6,
    19,
    edit('hub/changes/preview', 'if (policies.length === 0) return [];', 'return [];'),
  ),
  'dropped-ranges-are-freed': fault(
    7,
    53,
    edit('domain/changes/ranges', '  const inUse = [', '  const inUse: never[] = [];\n  void ['),
  ),
  'etag-of-objects-alone': fault(
    8,
    39,
    edit('domain/changes/revision', '[digest, delivery, rendered.cloudConf, ...(rendered.handling ?? [])]', 'digest'),
  ),
  'profiles-roll-out-apart': fault(9, 141, edit('domain/changes/grouping', 'if (joined.length < 2)', 'if (true)')),
  'edits-skip-the-wave': fault(
    9,
    253,
    edit(
      'domain/profiles/sources',
      'const atOnce = patch ? fields.filter(pausesOrObserves) : fields;',
      'const atOnce = fields;',
    ),
  ),
  'rollback-leaves-edits': fault(9, 337, takingLeaves('patched: null')),
  'rollback-leaves-superseded': fault(
    9,
    1498,
    takingLeaves('rollouts: [...left.rollouts, ...Object.keys(rollout.superseded)]'),
  ),
  'second-rollback-redeploys': fault(
    9,
    163,
    edit('hub/profiles/write', 'const done = asked === undefined ?', 'const done = false ?'),
  ),
  'aborted-edits-go-out': fault(
    9,
    322,
    edit(
      'domain/profiles/sources',
      'isUnsettled(patch.rollout)',
      "unsettled.some((each) => each.state !== 'aborted' && includesRollout(each, patch.rollout))",
    ),
  ),
  'move-waits-for-manifest': fault(
    'stops',
    175,
    edit(
      'hub/changes/serve',
      '&& (wait || !waveSlots.hasRoomFor(cluster))',
      "&& ((wait && wait.held !== 'agent-outdated') || !waveSlots.hasRoomFor(cluster))",
    ),
  ),
  'deletion-cannot-be-undone': fault(
    'answers',
    2403,
    edit(
      'hub/profiles/write',
      'await rollBackProfile(hub, { name,',
      'await rollBackProfile(hub, { ifMatch: String(profile.revision), name,',
    ),
  ),
  'glass-covers-one-step': fault(
    'progress',
    326,
    edit('domain/changes/revision', '(advances && procedure?.urgent)', 'undefined'),
    inDelivery('gate', '|| ofProcedure?.urgent', ''),
  ),
  'author-drops-approval': fault(
    'approvals',
    244,
    edit('hub/changes/change-set', 'const lowered = Math.max(0,', 'const lowered = Math.min(0,'),
  ),
};
