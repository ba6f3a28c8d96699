import type { FC } from 'hono/jsx';
import type { Policy } from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { getPolicies, getPolicy } from '../../hub/policies/policies.ts';
import { formatDate, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { POLICIES, policyLink } from '../links.ts';
import { Card, EmptyCard, Entry, Facts, Heading, Pager, SelectorLink } from '../parts/blocks.tsx';
import { ClusterNames } from '../parts/changes.tsx';
import { readName, readQuery, type UiContext } from '../request.ts';

const POLICIES_PER_PAGE = 20;

const Freeze: FC<NonNullable<Policy['freezes']>[number]> = ({ from, to, reason }) => {
  const now = Date.now();
  const [tone, words] =
    Date.parse(to) <= now
      ? ['idle', 'Past freeze']
      : Date.parse(from) <= now
        ? ['warn', 'Frozen now']
        : ['busy', 'Coming freeze'];
  return (
    <Entry
      line={[<span class={`badge ${tone}`}>{words}</span>, `${formatDate(from)} to ${formatDate(to)}`]}
      message={reason}
    />
  );
};

const PolicyCard: FC<Policy> = ({ name, selector, maxDisrupted, approvals, freezes = [], require = [], status }) => (
  <Card
    id={`policy-${name}`}
    title={<a href={policyLink(name)}>{name}</a>}
    aside={<SelectorLink selector={selector} />}
  >
    <Facts
      facts={Object.entries({
        'A change needs': approvals ? plural(approvals, 'approval') : 'No approval',
        'May reboot at once': maxDisrupted ? plural(maxDisrupted, 'cluster') : 'Any number',
        'Rebooting now': status.disrupted.length > 0 ? <ClusterNames names={status.disrupted} /> : undefined,
      })}
    />
    {freezes.map((freeze) => (
      <Freeze {...freeze} />
    ))}
    {require.map(({ name: id, rule, message }) => {
      const breaking = status.violations?.filter(({ rules }) => rules.includes(id)).map(({ cluster }) => cluster);
      return (
        <Entry
          line={[<span class="badge odd">Requires</span>, <strong>{id}</strong>, <code>{rule}</code>]}
          message={message}
        >
          {!breaking && (
            <p>
              <a href={policyLink(name)}>Which clusters break it?</a>
            </p>
          )}
          {breaking && (
            <p class="chips">
              {breaking.length > 0 ? ['Broken by', <ClusterNames names={breaking} />] : 'No cluster breaks it.'}
            </p>
          )}
        </Entry>
      );
    })}
  </Card>
);

export async function policiesPage(c: UiContext): Promise<Response> {
  const { cursor } = readQuery(c, { cursor: dnsLabel });
  const { items, next } = await getPolicies(c.env.hub, c.var.visitor.caller, { cursor, limit: POLICIES_PER_PAGE });
  return respond(
    c,
    { title: 'Policies', section: 'Policies', live: 'slow' },
    <>
      <Heading title="Policies">Limits that hold for every change to the clusters of a selector.</Heading>
      {items.length === 0 && <EmptyCard title="No policies yet" command="fleetconf apply -f policy.yaml" />}
      {items.map((policy) => (
        <PolicyCard {...policy} />
      ))}
      <Pager next={next} />
    </>,
  );
}

/** This page does not refresh itself, since it runs the rules on every cluster. */
export async function policyPage(c: UiContext): Promise<Response> {
  const policy = await getPolicy(c.env.hub, c.var.visitor.caller, readName(c, 'policy'));
  const title = `Policy ${policy.name}`;
  return respond(c, { title, section: 'Policies' }, [
    <Heading title={title} parent={['Policies', POLICIES]} />,
    <PolicyCard {...policy} />,
  ]);
}
