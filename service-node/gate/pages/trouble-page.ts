/** The page for a site that is down, slow or full. */

import { asText } from './document.js';
import { layOut, refreshOf, type View } from './layout.js';
import type { Resource } from './resource.js';

const STYLE = `
div { margin-top: 1.5rem; padding: .6rem 1rem; border-inline-start: .3rem solid var(--accent) }
div p { margin: .25rem 0 0; color: var(--soft) }
`;

export function troublePage(view: View): Resource {
  const { kind } = view.occasion;
  const { words } = view.language;
  const outcome = kind === 'page' ? 'retry' : kind === 'sent-form' ? 'doubt' : 'unsent';
  const [headline, hint] = [words[`trouble.${outcome}`], words[`trouble.${outcome}-hint`]];
  return layOut(view, {
    content: `${refreshOf(view)}<div><b>${asText(headline)}</b><p>${asText(hint)}</div>`,
    style: STYLE,
    // With no origin, its refresh is cross-site as the link was. No script may run, but a sandbox
    // that forbids script forbids refreshing too.
    directives: view.mayBeForeign ? ['sandbox allow-scripts allow-downloads'] : [],
    isHarmless: true,
  });
}
