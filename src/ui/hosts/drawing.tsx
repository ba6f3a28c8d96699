// Draws the network of one set of nodes, and says the same in text for screen readers. The content security policy
// allows no style attribute, so the layout is all SVG geometry.

import type { FC } from 'hono/jsx';
import type { HostElement, HostTopology, NodeSet } from '../../domain/model/topology.ts';
import { arrange, type Box, type Size } from './arrange.ts';

/** By nmstate's type: its name, and the class that colours it. */
const INTERFACES = new Map<string | undefined, [string, string]>([
  ['ethernet', ['NIC', 'nic']],
  ['infiniband', ['InfiniBand', 'nic']],
  ['bond', ['Bond', 'bond']],
  ['vlan', ['VLAN', 'vlan']],
  ['vxlan', ['VXLAN', 'vlan']],
  ['linux-bridge', ['Linux bridge', 'bridge']],
  ['ovs-bridge', ['OVS bridge', 'bridge']],
  ['ovs-interface', ['OVS port', 'bridge']],
  ['vrf', ['VRF', 'bridge']],
]);

const PRESENCES: Record<HostElement['presence'], { word: string; meaning: string }> = {
  reported: { word: 'reported', meaning: 'The cluster reported it' },
  wanted: { word: 'wanted', meaning: 'The document wants it, and no report confirms it' },
  leaving: { word: 'to be removed', meaning: 'Reported, and a policy removes it' },
  missing: { word: 'missing', meaning: 'Named, but missing' },
  unknown: { word: 'not reported', meaning: 'Named, and no report tells' },
};

function styleOf({ role, type }: HostElement): { title: string; style: string } {
  if (role === 'mapping') return { title: 'Bridge mapping', style: 'bridge' };
  if (role === 'attachment') return { title: type ?? '', style: 'attachment' };
  const [title, style] = INTERFACES.get(type) ?? [type ?? 'Interface', 'nic'];
  return { title, style };
}

function mtuOf({ mtu, reportedMtu }: HostElement): string | undefined {
  if (reportedMtu && mtu && mtu !== reportedMtu) return `MTU ${reportedMtu} → ${mtu}`;
  return (mtu ?? reportedMtu) ? `MTU ${mtu ?? reportedMtu}` : undefined;
}

/** A VLAN's id goes in its title, which keeps a long row of them small. */
function describe(element: HostElement): { title: string; facts: string[] } {
  const { title } = styleOf(element);
  const numbered = element.details.find((detail) => detail.startsWith(`${title} `));
  const facts = [...element.details.filter((detail) => detail !== numbered), mtuOf(element)];
  return { title: numbered ?? title, facts: facts.flatMap((fact) => fact || []) };
}

/** One element as a sentence, for a screen reader. */
function inText(element: HostElement, all: readonly HostElement[]): string {
  const { title, facts } = describe(element);
  const lowers = element.on.map(
    ({ element: lower, reported }) => `${all[lower]?.name}${reported ? '' : ' (link not reported)'}`,
  );
  return [
    `${title} ${element.name}: ${[PRESENCES[element.presence].word, ...facts].join(', ').replaceAll(' → ', ' now, to be ')}.`,
    ...(lowers.length > 0 ? [`On ${lowers.join(', ')}.`] : []),
    ...element.findings.map((index) => `See finding ${index + 1}.`),
  ].join(' ');
}

const [PADDING, LINE, MARGIN, MARKER] = [9, 15, 11, 9];
const [NARROWEST, LONGEST_LINE, MOST_NAME_LINES] = [84, 26, 3];
/** The server cannot measure text, so these are generous widths of a character in each font. */
const CHARACTER = { title: 7, name: 7.4, facts: 6.3 };

interface Label extends Size {
  lines: { style: keyof typeof CHARACTER; text: string }[];
}

function wrapped(pieces: readonly string[], separator: string): string[] {
  const lines: string[] = [];
  for (const piece of pieces.flatMap((each) => each.match(new RegExp(`.{1,${LONGEST_LINE}}`, 'gsu')) ?? [])) {
    const joined = `${lines.at(-1)}${separator}${piece}`;
    if (lines.length > 0 && joined.length <= LONGEST_LINE) lines[lines.length - 1] = joined;
    else lines.push(piece);
  }
  return lines;
}

/** A name that is still too long loses its middle, since names that are alike differ at their ends. */
function labelOf(element: HostElement): Label {
  const { title, facts } = describe(element);
  const name = wrapped(element.name.split(/(?<=[/.-])/), '');
  if (name.length > MOST_NAME_LINES)
    name.splice(MOST_NAME_LINES - 1, name.length, `…${element.name.slice(1 - LONGEST_LINE)}`.toWellFormed());
  const presence = element.presence === 'reported' ? [] : [PRESENCES[element.presence].word];
  const lines: Label['lines'] = [
    { style: 'title', text: title },
    ...name.map((text) => ({ style: 'name' as const, text })),
    ...wrapped([...facts, ...presence], ' · ').map((text) => ({ style: 'facts' as const, text })),
  ];
  const widest = Math.max(...lines.map(({ style, text }) => text.length * CHARACTER[style]));
  const width = 2 * Math.ceil(Math.max(NARROWEST, widest + 2 * PADDING) / 2);
  return { lines, width, height: lines.length * LINE + PADDING + 3 };
}

interface DrawingProps {
  set: NodeSet;
  /** The set's place on the page. */
  place: number;
  findings: HostTopology['findings'];
  linkTo(object: string): string;
}

export const anchorOf = (place: number, element: number): string => `element-${place}-${element}`;

export const toneOf = (finding: HostTopology['findings'][number] | undefined): string =>
  finding?.severity === 'error' ? 'bad' : 'warn';

type ElementProps = Omit<DrawingProps, 'set'> & {
  element: HostElement;
  label: Label;
  box: Box;
  top: number;
  text: string;
};

/** The Tab key skips an element's links, since the findings and the Objects tab have the same links. */
const Element: FC<ElementProps> = ({ element, label, box, top, text, place, findings, linkTo }) => {
  const [object] = element.objects;
  const shape = [
    <title>{text}</title>,
    <rect width={box.width} height={box.height} rx="7" />,
    label.lines.map(({ style, text: line }, i) => (
      <text class={style} x={box.width / 2} y={(i + 1) * LINE + 2}>
        {line}
      </text>
    )),
  ];
  const fitting = Math.floor(box.width / (2 * MARKER + 2));
  const marked = element.findings.slice(0, fitting);
  return (
    <g
      id={anchorOf(place, box.element)}
      class={`element ${styleOf(element).style} ${element.presence}`}
      transform={`translate(${box.x} ${top})`}
    >
      {object ? (
        <a href={linkTo(object)} tabindex={-1}>
          {shape}
        </a>
      ) : (
        shape
      )}
      {marked.map((index, i) => (
        <a class={`mark ${toneOf(findings[index])}`} href={`#finding-${index + 1}`} tabindex={-1}>
          <title>{findings[index]?.message}</title>
          <circle cx={box.width - 2 - i * (2 * MARKER + 2)} cy={-2} r={MARKER} />
          <text x={box.width - 2 - i * (2 * MARKER + 2)} y={2}>
            {i === fitting - 1 && element.findings.length > fitting ? '…' : index + 1}
          </text>
        </a>
      ))}
    </g>
  );
};

export const HostDrawing: FC<DrawingProps> = ({ set: { elements }, ...shared }) => {
  const labels = elements.map(labelOf);
  const texts = elements.map((element) => inText(element, elements));
  const figures = arrange(elements, labels);
  return (
    <div class="hosts scroll">
      <div class="figures" aria-hidden="true">
        {figures.map(({ width, height, boxes, wires }) => {
          const outer = { width: width + 2 * MARGIN, height: height + 2 * MARGIN };
          return (
            // biome-ignore lint/a11y/noSvgWithoutTitle: A screen reader gets the list below instead.
            <svg {...outer} viewBox={`${-MARGIN} ${-MARGIN} ${outer.width} ${outer.height}`}>
              <g class="wires" transform={`matrix(1 0 0 -1 0 ${height})`}>
                {wires.map(({ path, reported }) => (
                  <path class={reported ? undefined : 'wanted'} d={path} />
                ))}
              </g>
              {boxes.map((box) => (
                <Element
                  {...shared}
                  element={elements[box.element] as HostElement}
                  label={labels[box.element] as Label}
                  text={texts[box.element] as string}
                  box={box}
                  top={height - box.y - box.height}
                />
              ))}
            </svg>
          );
        })}
      </div>
      <ul class="spoken" aria-label="The drawing as text, from the NICs upward">
        {figures.flatMap(({ boxes }) => boxes.map(({ element }) => <li>{texts[element]}</li>))}
      </ul>
    </div>
  );
};

export const Legend: FC<{ sets: readonly NodeSet[] }> = ({ sets }) => {
  const used = new Set<string>(sets.flatMap(({ elements }) => elements.map(({ presence }) => presence)));
  return (
    <ul class="hosts legend" aria-hidden="true">
      {Object.entries(PRESENCES).map(
        ([presence, { meaning }]) =>
          used.has(presence) && (
            <li>
              <svg class={`element nic ${presence}`} width="26" height="16" aria-hidden="true">
                <rect x="1" y="1" width="24" height="14" rx="4" />
              </svg>
              {meaning}
            </li>
          ),
      )}
      <li>A dashed line is a link that is not reported</li>
    </ul>
  );
};
