import type { Context } from 'hono';
import type { Role } from '../domain/resources.ts';
import type { Caller } from '../hub/caller.ts';
import type { HubEnv } from '../hub/hub.ts';

export interface Visitor {
  /** Always a viewer, so that no page can be handed an inline credential. */
  caller: Caller;
  /** The token's own. */
  role: Role;
}

export interface UiEnv extends HubEnv {
  Variables: { visitor: Visitor };
}

export type UiContext = Context<UiEnv>;
