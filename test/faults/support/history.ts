/**
 * What is wrong with a recorded history. Times come from one counter.
 * - writes: `{cluster, id, basedOn?, status?, revision?, requestId?, end}`, with no status where no reply came
 * - polls: `{cluster, start, revision, id}`
 * - revisions: `{cluster, revision, id}`, as stored at the end
 * - audit: the feed's events about clusters, at the end
 * - followed: the ids that a reader of the feed got on the way
 */
export function checkHistory({ writes, polls, revisions, audit, followed }) {
  const faults = [];
  const stored = ({ cluster, revision }) => revisions.find((r) => r.cluster === cluster && r.revision === revision);
  const eventsOf = ({ cluster, revision }) => audit.filter((e) => e.cluster === cluster && e.revision === revision);
  const acknowledged = writes.filter(({ status }) => status < 300);
  const fault = (kind, about) => faults.push({ kind, about });

  for (const write of acknowledged) {
    if (stored(write)?.id !== write.id) fault('acknowledged write lost', write);
    else if (eventsOf(write).some(({ requestId }) => requestId !== write.requestId)) fault('wrong audit row', write);
  }
  for (const write of writes) {
    const made = revisions.filter(({ id }) => id === write.id);
    if (made.length > 1) fault('write stored twice', write);
    if (made.length > 0 && write.status >= 400 && write.status < 500) fault('refused write stored', write);
    if (write.basedOn && made.some(({ revision }) => revision !== write.basedOn + 1)) fault('update lost', write);
  }
  for (const revision of revisions) {
    if (eventsOf(revision).length !== 1) fault('revision without its one audit row', revision);
    if (revision.revision > 1 && !stored({ ...revision, revision: revision.revision - 1 })) fault('gap', revision);
  }
  for (const event of audit) {
    if (!stored(event)) fault('audit row without its revision', event);
    if (followed.filter((id) => id === event.id).length !== 1) fault('event not followed once', event);
  }
  for (const poll of polls) {
    const isNewer = (write) =>
      write.cluster === poll.cluster && write.end < poll.start && write.revision > poll.revision;
    if (acknowledged.some(isNewer)) fault('stale poll', poll);
    if (stored(poll)?.id !== poll.id) fault('poll of what is not stored', poll);
  }
  return faults;
}
