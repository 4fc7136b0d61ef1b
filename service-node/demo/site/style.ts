export const STYLE = `
:root {
  color-scheme: light dark;
  --paper: #fbf8f2; --panel: #f1ebdf; --ink: #1e1c22; --faint: #625d66; --rule: #d9d1c2;
  --accent: #a23a1c; --sans: system-ui, sans-serif;
}
@media (prefers-color-scheme: dark) {
  :root {
    --paper: #16161c; --panel: #22222b; --ink: #ece8e0; --faint: #a8a3ad; --rule: #383844;
    --accent: #f5a873;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 68rem; margin: 0 auto; padding: 0 1.25rem; background: var(--paper);
  color: var(--ink); font: 1.125rem/1.6 Charter, Georgia, serif; overflow-wrap: anywhere;
}
a { color: var(--accent); text-underline-offset: .15em; }
h1, h2, h3 { margin: 0 0 .5rem; line-height: 1.2; }
h1 { font-size: clamp(1.7rem, 5vw, 2.4rem); }
h2 { font-size: 1.35rem; }
h2 a, nav a, .masthead { color: inherit; text-decoration: none; }
h2 a:hover, nav a:hover { color: var(--accent); }
p { margin: 0 0 1rem; }
img { display: block; width: 100%; height: auto; margin-bottom: 1rem; border-radius: 3px; }
code { font-size: .85em; }

header { padding-top: 1.75rem; text-align: center; }
.masthead { font-size: clamp(1.8rem, 7vw, 3.4rem); font-weight: 700; line-height: 1.1; }
header p { margin: .3rem 0 1rem; color: var(--faint); font-size: 1rem; font-style: italic; }
nav {
  display: flex; flex-wrap: wrap; justify-content: center; gap: 0 1.5rem; padding: .4rem 0;
  border-top: 3px double var(--ink); border-bottom: 1px solid var(--rule);
  font: 600 .875rem/2 var(--sans);
}
main { min-height: 55vh; padding: 2rem 0; }
footer {
  padding: 1rem 0 2rem; border-top: 1px solid var(--rule); color: var(--faint);
  font: .85rem/1.5 var(--sans); text-align: center;
}

.column { max-width: 42rem; margin: 0 auto; }
.column section, .column .story { margin-top: 1.75rem; }
.front { display: grid; gap: 2rem; align-items: start; }
.front .lead h2 { font-size: clamp(1.5rem, 4vw, 2rem); }
@media (min-width: 52rem) {
  .front { grid-template-columns: repeat(6, 1fr); }
  .front .story { grid-column: span 3; }
  .front .lead { grid-area: 1 / 1 / 2 / 5; }
  .front .welcome { grid-area: 1 / 5 / 2 / 7; }
}
.desk {
  margin-bottom: .3rem; color: var(--accent); font: 700 .75rem/1.5 var(--sans);
  letter-spacing: .09em; text-transform: uppercase;
}
.summary { color: var(--faint); }
.panel { padding: 1.25rem; border-radius: 3px; background: var(--panel); }
.panel > :last-child { margin-bottom: 0; }
.welcome { border-top: 3px solid var(--accent); font: .95rem/1.5 var(--sans); }
.welcome h1 { font-size: 1.2rem; }
.welcome ul { padding-left: 1.1rem; }
.welcome li { margin-top: .4rem; }
section:target h2 { color: var(--accent); }
blockquote { margin: 1.5rem 0; padding-left: 1rem; border-left: 3px solid var(--rule); }
blockquote p { margin: 0; white-space: pre-wrap; }
cite { color: var(--faint); }

form { display: grid; gap: 1rem; margin: 1rem 0; }
label, dt { font: 600 .875rem/1.5 var(--sans); }
dd { margin: 0 0 .75rem; }
input, textarea {
  display: block; width: 100%; margin-top: .25rem; padding: .55rem .7rem;
  border: 1px solid var(--faint); border-radius: 3px; background: var(--paper); color: inherit;
  font: 400 1rem/1.4 var(--sans);
}
button {
  justify-self: start; padding: .6rem 1.4rem; border: 0; border-radius: 3px;
  background: var(--accent); color: var(--paper); font: 600 .95rem/1.4 var(--sans); cursor: pointer;
}
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
`;
