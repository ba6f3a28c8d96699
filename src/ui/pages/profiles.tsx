import type { Child, FC } from 'hono/jsx';
import type { ProfileRevisionSummary } from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import type { ProfileClusters } from '../../domain/model/profiles.ts';
import { toYaml } from '../../domain/text/display.ts';
import { getProfileClusters, getProfileRevision, getProfileRevisions, getProfiles } from '../../hub/profiles/read.ts';
import { getRolloutOverviews } from '../../hub/rollouts/read.ts';
import { formatNumber, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { PROFILES, profileLink, rolloutLink } from '../links.ts';
import { Card, Empty, Facts, Heading, linkIf, madeBy, Pager, SelectorLink, Table, Time } from '../parts/blocks.tsx';
import { Changes, Code } from '../parts/changes.tsx';
import { RolloutBadge } from '../parts/rollout.tsx';
import { Badge } from '../parts/status.tsx';
import { PAGE_SIZE, queryNumber, readName, readQuery, type UiContext } from '../request.ts';

const countOrDash = (count: number): string => (count > 0 ? formatNumber(count) : '–');

interface RunningProps extends ProfileClusters {
  name: string;
  /** The revisions that are still stored, and within the reader's selector. */
  openable: readonly number[];
  /** The id of the profile's last rollout, if the reader may open it. */
  rollout?: string;
}

const RunningRevisions: FC<RunningProps> = ({ name, rollout, openable, revisions, unknown }) => (
  <Card id="running" title="What its clusters run" aside="As their agents last reported">
    {revisions.length === 0 ? (
      <p class="pad">No cluster has this profile.</p>
    ) : (
      <Table
        rows={revisions}
        columns={{
          Revision({ revision }) {
            const text = revision === 0 ? 'Without the profile' : `Profile revision ${revision}`;
            return linkIf(openable.includes(revision) && profileLink(name, { revision }), text);
          },
          Running: ({ running }) => countOrDash(running),
          'Only served': ({ served }) => countOrDash(served),
          Waiting: ({ waiting }) => countOrDash(waiting),
        }}
        rowHeader="Revision"
        idOf={({ revision }) => `running-${revision}`}
      />
    )}
    {unknown > 0 && (
      <p class="entry muted">
        Not known for {plural(unknown, 'cluster')}: no agent has reported a revision that the hub can trace to this
        profile.
      </p>
    )}
    {rollout && (
      <footer>
        <a href={rolloutLink(rollout, { list: 'all' })}>Each cluster of its last rollout</a>
      </footer>
    )}
  </Card>
);

type WithRollout = Pick<ProfileRevisionSummary, 'rollout'>;

/** Returns a function that gives a revision's rollout badge. A rollout beyond the reader's selector shows only its state. */
async function rolloutBadges(c: UiContext, all: readonly WithRollout[]): Promise<(each: WithRollout) => Child> {
  const ids = all.flatMap(({ rollout }) => rollout?.id ?? []);
  const standings = await getRolloutOverviews(c.env.hub, c.var.visitor.caller, ids);
  return ({ rollout }) => {
    const standing = rollout && standings.get(rollout.id);
    if (!standing) return rollout && <Badge state={rollout.state} />;
    return (
      <a href={rolloutLink(standing.id)}>
        <RolloutBadge {...standing} />
      </a>
    );
  };
}

export async function profilesPage(c: UiContext): Promise<Response> {
  const { cursor } = readQuery(c, { cursor: dnsLabel });
  const { items, next } = await getProfiles(c.env.hub, c.var.visitor.caller, { cursor, limit: PAGE_SIZE });
  const badgeOf = await rolloutBadges(
    c,
    items.map(({ status }) => status),
  );
  return respond(
    c,
    { title: 'Profiles', section: 'Profiles', live: 'slow' },
    <>
      <Heading title="Profiles">Config that the clusters of a selector share.</Heading>
      <div class="card">
        {items.length === 0 ? (
          <Empty title="No profiles here" command="fleetconf apply -f profile.yaml" />
        ) : (
          <Table
            rows={items}
            columns={{
              Profile: ({ name, revision, status }) => [
                <a href={profileLink(name)}>{name}</a>,
                <small class="below">{status.deleting ? 'being deleted' : `profile revision ${revision}`}</small>,
              ],
              Clusters: ({ selector }) => <SelectorLink selector={selector} />,
              Sets: ({ config }) => Object.keys(config).join(', '),
              Priority: ({ priority }) => priority,
              'Last rollout': ({ status }) => badgeOf(status),
            }}
            classes={{ Priority: 'narrow-hidden' }}
            rowHeader="Profile"
            idOf={({ name }) => `profile-${name}`}
            stacked
          />
        )}
        <Pager next={next} />
      </div>
    </>,
  );
}

const History: FC<{ name: string; revisions: ProfileRevisionSummary[]; badgeOf(each: WithRollout): Child }> = ({
  name,
  revisions,
  badgeOf,
}) => (
  <Table
    rows={revisions}
    columns={{
      Revision: ({ revision }) => <a href={profileLink(name, { revision })}>Profile revision {revision}</a>,
      'Made by': ({ cause, actor }) => actor && madeBy(cause, actor),
      When: ({ createdAt }) => createdAt && <Time at={createdAt} />,
      Rollout: badgeOf,
    }}
    classes={{ When: 'muted' }}
    rowHeader="Revision"
    stacked
  />
);

export async function profilePage(c: UiContext): Promise<Response> {
  const [{ hub }, { caller }, name] = [c.env, c.var.visitor, readName(c, 'profile')];
  const { revision: asked, cursor } = readQuery(c, { revision: queryNumber, cursor: queryNumber });
  const [history, all, clusters] = await Promise.all([
    getProfileRevisions(hub, caller, name, { cursor, limit: PAGE_SIZE }),
    getProfileRevisions(hub, caller, name, { limit: Infinity }),
    getProfileClusters(hub, caller, name),
  ]);
  const newest = all.items[0]?.revision ?? 0;
  const { revision, spec, diff, rollout } = await getProfileRevision(hub, caller, name, asked ?? newest);
  const badgeOf = await rolloutBadges(c, [{ rollout }, ...history.items]);
  const last = all.items[0]?.rollout;
  const [visible] = (await getRolloutOverviews(hub, caller, last ? [last.id] : [])).keys();
  return respond(
    c,
    { title: `Profile ${name}`, section: 'Profiles', live: 'slow' },
    <>
      <Heading title={name} parent={['Profiles', PROFILES]}>
        Profile revision {revision}
        {revision === newest ? ', the newest' : [' · ', <a href={profileLink(name)}>the newest is {newest}</a>]}
      </Heading>
      {!spec && <p class="notice warn">This revision deletes the profile.</p>}
      <div class="with-aside broad">
        <div class="stack">
          <RunningRevisions
            {...clusters}
            name={name}
            rollout={visible}
            openable={all.items.map((each) => each.revision)}
          />
          {spec && (
            <Card title="Config">
              <Code text={toYaml(spec.config)} />
            </Card>
          )}
          {revision > 1 && diff.length > 0 && (
            <Card title="What this revision changed">
              <Changes diff={diff} />
            </Card>
          )}
          <Card id="history" title="History">
            <History name={name} revisions={history.items} badgeOf={badgeOf} />
            <Pager next={history.next} />
          </Card>
        </div>
        <Card title="Details">
          <Facts
            facts={Object.entries({
              Clusters: spec ? <SelectorLink selector={spec.selector} /> : undefined,
              Priority: spec?.priority,
              Waves: spec
                ? spec.rollout?.waves.map(({ selector }) => selector || 'the rest').join(' → ') || 'All at once'
                : undefined,
              Rollout: badgeOf({ rollout }) ?? undefined,
            })}
          />
        </Card>
      </div>
    </>,
  );
}
