// Shows what each <noscript> holds at the moment when it appears. Whatever the parser adds to it
// later goes to an element that has left the page, and is lost.

function showFallbacks() {
  for (const hidden of document.querySelectorAll('noscript')) {
    const shown = document.createElement('span');
    for (const attribute of hidden.attributes) shown.setAttributeNode(attribute.cloneNode());
    shown.innerHTML = hidden.textContent;
    // A refresh counts only in the head.
    document.head.append(...shown.querySelectorAll('meta[http-equiv="refresh"]'));
    hidden.replaceWith(shown);
  }
}

new MutationObserver(showFallbacks).observe(document, { childList: true, subtree: true });
