/** What only one page uses. */
export const PAGE_STYLE = `
.lone { display: grid; justify-items: center; gap: .875rem; width: min(100%, 34rem); margin: 10vh auto 0; text-align: center; overflow-wrap: anywhere; }
.status-code { font: 600 3rem/1 var(--mono); color: var(--idle); }
.sign-in { justify-items: stretch; width: min(100%, 25rem); padding: 2rem; text-align: left; }
.sign-in :is(input, button) { height: 2.5rem; }

.tiles { display: grid; grid-template-columns: repeat(6, minmax(0, 1fr)); gap: .75rem; }
.tile { display: grid; padding: .75rem 1rem; color: inherit; background: var(--card); border: 1px solid var(--line); border-radius: 10px; box-shadow: var(--shadow); }
.tile strong { font-size: 1.75rem; line-height: 1.3; letter-spacing: -.02em; }
.tile small, .tile.zero strong { color: var(--muted); }
.tile:hover, .open-rollout:hover, .member:hover { border-color: var(--edge); text-decoration: none; }
.tile[aria-current] { border-color: var(--link); box-shadow: 0 0 0 1px var(--link); }
.open-rollout { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem 2rem; padding: .7rem 1rem; color: inherit; }
.open-rollout .what { display: flex; align-items: center; gap: .75rem; }
.open-rollout .badge { flex: none; }
.open-rollout .progress { flex: 1 1 16rem; }
.breakdowns { display: grid; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); gap: 1rem; }
.breakdowns .card { padding: .7rem .5rem .5rem; }
.breakdowns h2 { padding: 0 .5rem .3rem; }
.breakdowns a { display: flex; align-items: center; justify-content: space-between; gap: .5rem; padding: .15rem .5rem; color: inherit; border-radius: 5px; }
.breakdowns a:hover, .breakdowns [aria-current] { background: var(--sunk); text-decoration: none; }
.breakdowns [aria-current] { font-weight: 600; }
.breakdowns .key { flex: 0 0 4.75rem; }
.breakdowns .bar { flex: 1; min-width: 0; }
.breakdowns .count { min-width: 2.25rem; text-align: right; color: var(--muted); }

.layers { display: flex; flex-wrap: wrap; gap: .25rem .6rem; padding: .7rem 1rem; border-bottom: 1px solid var(--line); }
.layers li + li::before { content: "→" / ""; margin-right: .6rem; color: var(--muted); }

.policy .facts { display: flex; flex-wrap: wrap; gap: .5rem 2.5rem; padding: .75rem 1rem; }
.policy .facts > div { display: block; padding: 0; }
.policy .facts > :first-child { flex: 1 1 18rem; }
.policy dt { font-size: .78rem; }
.policy dd { text-align: left; }
.waves > li { position: relative; display: grid; grid-template-columns: 2rem minmax(0, 1fr); gap: .875rem; padding-bottom: 1rem; }
.waves > li:not(:last-child)::before { content: ""; position: absolute; top: 2.75rem; bottom: -.25rem; left: calc(1rem - 1px); border-left: 2px solid var(--line); }
.marker { display: grid; place-items: center; height: 2rem; margin-top: .45rem; font-weight: 600; background: var(--tint); color: var(--ink); border: 2px solid var(--tone); border-radius: 50%; }
.waves > [aria-current] > .card { border-color: var(--busy); }
.members { display: grid; grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)); gap: .5rem; padding: .875rem 1rem; }
.member { display: grid; align-content: start; height: 100%; padding: .35rem .625rem; color: inherit; background: var(--tint); border: 1px solid transparent; border-radius: 6px; line-height: 1.35; overflow-wrap: anywhere; }
.member small { color: var(--ink); }
.member.idle { background: none; border-color: var(--line); }
.card > .counts { justify-content: start; gap: .25rem 1.25rem; padding-block: .5rem; font-size: .8125rem; }

.area { padding: .875rem 1rem 1.125rem; }
.area figcaption { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 .75rem; margin-bottom: .75rem; }
.area h3 { font-size: .875rem; }
.area figcaption .muted { margin-left: auto; }
.map { display: grid; grid-template-columns: 5.5rem minmax(0, 1fr); gap: 3px 0; align-items: center; }
.axis, .funnel, .vacant { grid-column: 2; }
.axis { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(0, 1fr); font: .72rem/1.5rem var(--mono); color: var(--muted); }
.axis > * { padding-left: .4rem; border-left: 1px solid var(--edge); overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.axis a:hover { background: var(--sunk); }
.lane-name { font-size: .78rem; color: var(--muted); }
.lane, .vacant { width: 100%; height: 1.625rem; background: var(--sunk); overflow: visible; }
.vacant { text-align: center; line-height: 1.625rem; color: var(--muted); }
.lane rect { fill: color-mix(in srgb, var(--tone) 62%, var(--card)); stroke: var(--card); }
.lane .thin rect { stroke: none; shape-rendering: crispEdges; }
.lane .room { fill: color-mix(in srgb, var(--tone) 22%, var(--card)); }
.lane line { stroke: var(--tone); stroke-width: 1.5; }
.lane circle, .lane a:hover rect { fill: var(--tone); }
.lane text { font-size: .72rem; fill: var(--text); text-anchor: middle; dominant-baseline: central; }
.lane a:hover { text-decoration: none; }
.funnel { position: relative; height: 2.75rem; }
.funnel svg { width: 100%; height: 100%; overflow: visible; }
.funnel polygon { fill: color-mix(in srgb, var(--idle) 14%, transparent); stroke: var(--line); vector-effect: non-scaling-stroke; }
.funnel span { position: absolute; inset: auto 0 .15rem; text-align: center; font-size: .75rem; color: var(--muted); }
.funnel code { font-size: inherit; }

.reference { display: grid; grid-template-columns: 15rem minmax(0, 1fr); gap: 1.5rem; align-items: start; }
.reference > nav { position: sticky; top: 1rem; max-height: calc(100vh - 2rem); padding: .5rem 1rem; overflow-y: auto; }
.reference > nav summary { padding: .3rem 0; font-weight: 600; }
.reference > nav a { display: block; padding: .15rem 0 .15rem 1rem; }
summary { cursor: pointer; }
summary::marker { color: var(--idle); }
.chapter { margin-top: 1.5rem; font-size: 1.25rem; }
.reference :target { border-color: var(--link); }
.operation h3 code { margin-left: .35rem; font-size: .875rem; overflow-wrap: anywhere; }
.part { display: grid; grid-template-columns: 7rem minmax(0, 1fr); align-items: baseline; padding: .65rem 1rem; border-top: 1px solid var(--line); }
.part h4 { font-size: .78rem; font-weight: 500; color: var(--muted); }
.fields { display: grid; grid-template-columns: minmax(0, 1fr); gap: .65rem; overflow-wrap: anywhere; }
.fields .fields { margin: .5rem 0 .25rem .25rem; padding-left: 1rem; border-left: 2px solid var(--line); }
.fields summary { width: fit-content; font-size: .8125rem; color: var(--link); }
.signature { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 .625rem; }
.signature > code { font-weight: 700; }
.signature small, .type, .limits { color: var(--muted); }
.limits, .limits code { font-size: .75rem; }

@media (max-width: 78rem) {
  .wide-only { display: none; }
}
@media (max-width: 68rem) {
  .tiles { grid-template-columns: repeat(3, minmax(0, 1fr)); }
  .reference { grid-template-columns: minmax(0, 1fr); }
  .reference > nav { position: static; max-height: none; }
}
@media (max-width: 44rem) {
  .tiles { gap: .5rem; }
  .tile { padding: .55rem .75rem; }
  .tile small { display: none; }
  .waves > li { display: block; }
  .waves > li::before, .marker { display: none; }
  .waves .progress { width: 100%; }
  .members { grid-template-columns: repeat(2, minmax(0, 1fr)); }
  .map, .part { grid-template-columns: minmax(0, 1fr); }
  .axis, .funnel, .vacant { grid-column: 1; }
  .axis { font-size: .65rem; line-height: 1.2; }
  .axis > * { padding: .3rem .2rem; white-space: normal; overflow-wrap: anywhere; }
  .area figcaption .muted { width: 100%; }
  .fields .fields { padding-left: .5rem; }
}
`;
