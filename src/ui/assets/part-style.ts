/** What several pages use: cards, tables, badges, code and diffs. */
export const PART_STYLE = `
.card { min-width: 0; background: var(--card); border: 1px solid var(--line); border-radius: 10px; box-shadow: var(--shadow); }
.card > header, .card > footer { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: .25rem 1rem; padding: .7rem 1rem; }
.card > header > * { min-width: 0; }
.card > header + *, .card > footer, .card > .filters + *, .card > .pager, .entry, .entry + *, .area { border-top: 1px solid var(--line); }
.pad, .entry { padding: .75rem 1rem; }
.entry > p { margin-top: .25rem; }
.with-aside { display: grid; grid-template-columns: minmax(0, 1fr) 16rem; gap: 1rem; align-items: start; }
.with-aside.broad { grid-template-columns: minmax(0, 1fr) 24rem; }
.empty { display: grid; justify-items: center; gap: .5rem; padding: 3rem 1rem; text-align: center; }
.empty strong { font-size: 1rem; }
.empty p { color: var(--muted); }
.command { padding: .55rem .875rem; background: var(--sunk); border-radius: 6px; overflow-wrap: anywhere; }
.notice { padding: .6rem .875rem; background: var(--tint); color: var(--ink); border: 1px solid color-mix(in srgb, var(--tone) 35%, var(--card)); border-radius: 8px; overflow-wrap: anywhere; }
.notice a { color: inherit; }
.message { color: var(--muted); white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: isolate; }
.filters { display: flex; flex-wrap: wrap; align-items: end; gap: .625rem; padding: .75rem 1rem 1rem; }
.filters .grow { flex: 1 1 7rem; }
.filters .notice { width: 100%; }
.filters [type=number] { width: 7rem; }
.pager { display: flex; justify-content: end; gap: .5rem; }
.card > .pager { padding: .7rem 1rem; }

.badge { display: inline-block; max-width: 100%; padding: .05rem .55rem; font-size: .78rem; font-weight: 600; background: var(--tint); color: var(--ink); border-radius: 1rem; }
td > .badge, .dot { white-space: nowrap; }
.dot::before, .live span::before { content: ""; display: inline-block; width: .5rem; height: .5rem; margin: 0 .45rem .05rem 0; background: var(--tone); border-radius: 50%; }
a.dot { color: inherit; }
.chips { display: flex; flex-wrap: wrap; align-items: center; gap: .25rem .5rem; overflow-wrap: anywhere; }
.chips:has(> a.chip) { gap: .25rem; }
.chip { padding: 0 .4rem; font: .72rem/1.6 var(--mono); color: var(--muted); background: color-mix(in srgb, var(--idle) 17%, transparent); border-radius: 4px; }
.bar { display: block; width: 100%; height: .5rem; border-radius: 4px; background: var(--sunk); }
.bar rect { fill: var(--tone); }
.progress { display: flex; align-items: center; gap: .75rem; white-space: nowrap; }
.progress .bar { flex: 1 1 12rem; width: 12rem; min-width: 3rem; }
.progress .idle { fill: var(--line); }
.progress span { min-width: 6.5rem; }

.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .55rem .5rem; text-align: left; }
:is(th, td):first-child { padding-left: 1rem; }
:is(th, td):last-child { padding-right: 1rem; }
thead th { padding-block: .45rem; font-size: .75rem; font-weight: 500; color: var(--muted); white-space: nowrap; }
tbody th { font-weight: 600; }
tbody th .chips { margin-top: .15rem; font-size: .75rem; font-weight: 400; }
tbody tr { border-top: 1px solid var(--line); }
.stacked :is(th, td) { vertical-align: baseline; }
.below { display: block; color: var(--muted); font-weight: 400; }
.reason { max-width: 24rem; }
.number { text-align: right; white-space: nowrap; }
.fill { overflow-wrap: anywhere; }
.facts { padding: .5rem 1rem; }
.facts > div { display: flex; justify-content: space-between; gap: 1rem; padding: .25rem 0; }
.facts dt { color: var(--muted); }
.facts dd { text-align: right; overflow-wrap: anywhere; }

.path { font-weight: 400; overflow-wrap: anywhere; }
.value { display: block; white-space: pre-wrap; }
.code { display: flex; overflow-x: auto; }
.code pre { padding: .75rem 1rem; line-height: 1.6; tab-size: 4; }
.code .one-line { white-space: pre-wrap; word-break: break-all; }
.code .gutter { min-width: 3rem; flex: none; padding-inline: .75rem; text-align: right; color: var(--muted); border-right: 1px solid var(--line); user-select: none; }
.diff { margin: .5rem 0; font: .8125rem/1.7 var(--mono); tab-size: 4; }
.diff tr { border: 0; }
.diff td { padding-block: 0; white-space: pre-wrap; overflow-wrap: anywhere; vertical-align: top; }
.diff .line, .diff .sign { width: 1%; text-align: right; white-space: nowrap; color: var(--muted); user-select: none; }
.diff .added { --tone: var(--good); background: var(--tint); }
.diff .removed { --tone: var(--bad); background: var(--tint); }
.diff :is(.added, .removed) .sign { color: var(--ink); font-weight: 700; }
.diff .gap { background: var(--sunk); color: var(--muted); }
.diff mark { background: color-mix(in srgb, var(--tone) 40%, transparent); color: inherit; }
.unnumbered .line { display: none; }
.unnumbered .sign { padding-left: 1rem; }

@media (max-width: 68rem) {
  .with-aside, .with-aside.broad { grid-template-columns: minmax(0, 1fr); }
}
@media (max-width: 44rem) {
  .narrow-hidden, .stacked thead, .stacked td:empty { display: none; }
  .filters .field:not(:has([type=number])) { flex: 1 1 40%; }
  .filters [type=number] { width: 6rem; }
  .diff td { font-size: .75rem; white-space: pre; }
  .stacked tr { display: flex; flex-wrap: wrap; align-items: baseline; gap: .25rem .75rem; padding: .65rem 1rem; }
  .stacked tr:first-child { border: 0; }
  .stacked tr > :is(th, td):nth-child(n) { padding: 0; min-width: 0; }
  .stacked .fill { width: 100%; }
}
`;
