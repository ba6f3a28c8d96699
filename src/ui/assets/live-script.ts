/** Patches the page in place, which leaves the focus, the scroll position and a selection where they are. */
export const LIVE_SCRIPT = `
const INTERVAL_MS = 3000;
const TIMEOUT_MS = 20000;
const main = document.querySelector('main');
const bar = document.getElementById('live');
const [status, button] = bar.children;
let paused = false;

const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType === Node.TEXT_NODE) {
    old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  let next = old.firstChild;
  const dropUpTo = (end) => {
    while (next !== end) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    let match = next;
    // Only a node with an id is looked for further on. A node that stays is never moved, or it would lose the focus.
    while (child.id && match && !alike(match, child)) match = match.nextSibling;
    if (match && alike(match, child)) {
      dropUpTo(match);
      next = match.nextSibling;
      patch(match, child);
    } else {
      old.insertBefore(child, next);
    }
  }
  dropUpTo(null);
}

function show(state, text) {
  bar.dataset.state = state;
  if (status.textContent !== text) status.textContent = text;
}

async function refresh() {
  const reply = await fetch(location.href, { redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) });
  const text = await reply.text();
  if (paused) return;
  if (reply.type === 'opaqueredirect') return show('stale', 'Not updating: you are signed out');
  if (!reply.ok) return show('stale', 'Not updating: the hub answers ' + reply.status);
  patch(main, new DOMParser().parseFromString(text, 'text/html').querySelector('main'));
  show('on', 'Live');
}

button.addEventListener('click', () => {
  paused = !paused;
  button.textContent = paused ? 'Resume updates' : 'Pause updates';
  show(paused ? 'off' : 'on', paused ? 'Not updating' : 'Live');
});

bar.hidden = false;
show('on', 'Live');
while (main.dataset.live) {
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
  if (!paused && !document.hidden) await refresh().catch(() => show('stale', 'Not updating: the hub does not answer'));
}
show('off', 'The rollout has ended');
button.disabled = true;
`;
