/** Series differ in dash as well as colour. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --paper: #f7f5f0; --card: #fff; --ink: #1e1c19; --soft: #5c574f; --line: #e2ddd2; --accent: #5b3a91;
  --member: #00795f; --work: #6a3fc0; --unverified: #a35c00; --alarm: #b3261e; --shade: #a35c0014; --flush: #b3261e12;
}
@media (prefers-color-scheme: dark) {
  :root {
    --paper: #17161a; --card: #201f25; --ink: #eeebe5; --soft: #aaa5ae; --line: #39363f; --accent: #bda2ee;
    --member: #4fd1b0; --work: #bda2ee; --unverified: #f0b455; --alarm: #ff8f85; --shade: #f0b45514; --flush: #ff8f8518;
  }
}
* { box-sizing: border-box }
[hidden], :is(#problem, #notice, #notes, #age, #summary):empty { display: none !important }
body { max-width: 76rem; margin: 0 auto; padding: 1.25rem clamp(.75rem, 3vw, 2rem) 2rem; background: var(--paper); color: var(--ink); font: .9375rem/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1, h2, p, dl, dd, figure, ul { margin: 0; padding: 0 }
header, figcaption { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: .25rem 2rem }
header { padding-bottom: 1rem; border-bottom: 1px solid var(--line) }
h1 { font: 600 1.4rem Georgia, serif }
h1::before { content: ""; display: inline-block; width: .6rem; height: .9rem; margin-right: .6rem; border: .18rem solid var(--accent); border-bottom: 0; border-radius: 1rem 1rem 0 0 }
button, input { padding: .5rem 1.1rem; border: 1px solid var(--accent); border-radius: .4rem; font: inherit }
button { background: var(--accent); color: var(--paper); font-weight: 600; cursor: pointer }
button[aria-disabled=true] { opacity: .55; cursor: default }
:focus-visible { outline: 2px solid var(--ink); outline-offset: 2px }
#modes { display: flex; align-items: center; gap: .25rem }
#modes span { margin-right: .4rem }
#modes button { padding: .3rem .9rem; text-transform: capitalize }
#modes [aria-pressed=false] { border-color: var(--line); background: var(--card); color: var(--ink); font-weight: 400 }
#modes span, #hint, dt, small, thead, .note { color: var(--soft) }

#problem, #notice, form, noscript p { margin-top: 1.25rem }
#problem, #notice { padding: .6rem 1rem; border-left: .25rem solid var(--alarm); background: var(--flush); font-weight: 600 }
#notice { border-color: var(--accent); background: var(--card); font-weight: 400 }
form { display: grid; gap: .6rem; max-width: 28rem }
label { font-weight: 600 }
.stale #figures { filter: grayscale(1); opacity: .45 }
#age { margin-bottom: 1rem; font-weight: 600 }

#verdict { --colour: var(--soft); padding: 1.25rem 0; overflow-wrap: anywhere }
#verdict.calm { --colour: var(--member) }
#verdict:is(.engaged, .siege) { --colour: var(--unverified) }
#verdict:is(.site-down, .store-failed) { --colour: var(--alarm) }
#verdict:is(.site-down, .store-failed) #state { color: var(--alarm) }
#state { margin-bottom: .25rem; font: 600 1.9rem/1.2 Georgia, serif }
#state::before { content: ""; display: inline-block; width: .8rem; height: .8rem; margin: 0 .6rem .2rem 0; border-radius: 50%; background: var(--colour) }
#notes { margin-top: .4rem; color: var(--soft); white-space: pre-line }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: .75rem 1rem; margin-bottom: 1.25rem }
#summary { margin-bottom: 1rem }
dt, small, .legend, .note, thead { font-size: .8125rem; font-weight: 400 }
dd { font-size: 1.1rem; font-weight: 600 }
#leading dd { font-size: 1.5rem; line-height: 1.25 }
dd small { display: block; margin: 0 }
.demo { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem 1rem; margin-bottom: 1rem; padding: .75rem 1rem; border: 1px dashed var(--accent); border-radius: .6rem }
.demo p { flex: 1 1 20rem }

.charts, .tables { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 22rem), 1fr)); gap: 1rem }
figure { padding: .8rem 1rem .5rem; border: 1px solid var(--line); border-radius: .6rem; background: var(--card) }
figcaption { flex-direction: column; align-items: start }
figure h2 { font-size: 1rem }
small { margin-left: .3rem }
.legend { display: flex; flex-wrap: wrap; gap: 0 1.1rem; list-style: none }
.key::before { content: ""; display: inline-block; width: 1.1rem; margin: 0 .4rem .2rem 0; border-top: 3px var(--border, solid) var(--colour) }
.member, .served { --colour: var(--member) }
.work { --colour: var(--work); --dash: 7 4; --border: dashed }
.failed { --dash: 2 3; --border: dotted }
.unverified { --colour: var(--unverified); --dash: 2 3; --border: dotted }
.challenged, .failed { --colour: var(--alarm) }
.turned-away, .incoming, .without-script { --colour: var(--soft); --dash: 7 4; --border: dashed }
.price, .with-script { --colour: var(--accent) }
svg { display: block; width: 100%; height: 10.5rem }
svg text { fill: var(--soft); font-size: .75rem }
svg line { stroke: var(--line) }
svg .shading { fill: var(--shade) }
svg .outage { fill: var(--alarm) }
polyline { fill: none; stroke: var(--colour); stroke-width: 2; stroke-linejoin: round; stroke-dasharray: var(--dash, none) }

.note { padding: .6rem 0 }
.tables { align-items: start; column-gap: 3rem }
table { width: 100%; border-collapse: collapse }
th, td { padding: .35rem 0 .35rem .5rem; border-bottom: 1px solid var(--line); font-weight: 400; text-align: right }
th:first-child { padding-left: 0; text-align: left; white-space: nowrap }
`;
