import type { UiContext } from '../context.ts';
import { respond } from '../layout.tsx';
import { localPage, SIGN_IN } from '../links.ts';
import { Fault } from '../parts/blocks.tsx';
import { endSession, isBadToken, startSession } from '../session.ts';

function form(c: UiContext, next: string, fault?: string): Promise<Response> {
  return respond(
    c,
    { title: 'Sign in', status: fault ? 401 : 200 },
    <form class="lone card sign-in" method="post" action={SIGN_IN}>
      <h1>Sign in</h1>
      <p class="muted">These pages only read. They show the clusters that your token reaches.</p>
      {fault && <Fault>{fault}.</Fault>}
      {c.req.query('ended') && <p class="notice warn">Your token has expired or was revoked.</p>}
      <input type="hidden" name="next" value={next} />
      <div class="field">
        <label for="token">Token</label>
        <input
          id="token"
          name="token"
          type="password"
          autocomplete="current-password"
          required
          autofocus
          aria-describedby={fault && 'fault'}
        />
      </div>
      <button class="primary" type="submit">
        Sign in
      </button>
      <p class="muted small">
        An admin makes one with <code>fleetconf token create</code>. The role <code>viewer</code> is enough.
      </p>
    </form>,
  );
}

export function signInPage(c: UiContext): Promise<Response> {
  return form(c, localPage(c.req.query('next')));
}

export async function signIn(c: UiContext): Promise<Response> {
  const fields = new URLSearchParams(await c.req.text());
  const next = localPage(fields.get('next'));
  try {
    await startSession(c, fields.get('token')?.trim() ?? '');
  } catch (error) {
    if (!isBadToken(error)) throw error;
    return form(c, next, error.message);
  }
  return c.redirect(next, 303);
}

export function signOut(c: UiContext): Response {
  endSession(c);
  return c.redirect(SIGN_IN, 303);
}
