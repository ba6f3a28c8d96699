// The agent's tokens for the hub. It trades the manifest's enrolment token for one that it makes itself, and rotates
// that. The keyring is the part of the agent's Secret that holds them.
import { createHash, randomBytes } from 'node:crypto';
import { TOKEN_PREFIX } from '../../contract/protocol.ts';
import { CREDENTIAL_SECRET, ENROLMENT_KEY, KEYRING_KEY } from '../../domain/cluster/refs.ts';
import { objectAt } from '../../domain/json/value.ts';
import { log, problemOf } from '../diagnostics.ts';
import { type HttpReply, hasStatus, StatusError } from '../http.ts';
import { type KubeClient, readSecret, writeSecret } from '../kube/client.ts';
import type { AgentSettings } from '../settings.ts';
import type { HubCall, Transport } from './transport.ts';

interface Keys {
  cluster: string;
  /** The one in use first, then earlier ones, which a hub restored from a backup may know instead. */
  tokens: string[];
  /** When the first of `tokens` came into use. */
  since: number;
  /** The next token. It is saved before the hub is told of it, since the hub may accept it and the reply be lost. */
  next?: { token: string; replaces: string };
}

interface Keyring {
  keys: Keys;
  /** The token of the manifest that was last applied, which may be newer than the one that this pod started with. */
  enrolmentToken?: string;
  /** Fails if another agent has written since this keyring was read. */
  save(keys: Keys): Promise<void>;
}

function savedKeysIn(saved: Buffer | string | undefined, cluster: string): Keys {
  try {
    const keys = JSON.parse(String(saved));
    if (keys.cluster === cluster && Array.isArray(keys.tokens)) return keys;
  } catch {
    // Whether the keys are absent or damaged, the agent needs a new enrolment token.
  }
  return { cluster, tokens: [], since: 0 };
}

async function openKeyring(kube: KubeClient, cluster: string): Promise<Keyring> {
  const failed = (verb: 'get' | 'patch', error: unknown): never => {
    throw new Error(problemOf(error, verb, CREDENTIAL_SECRET).message);
  };
  const secret = await readSecret(kube, CREDENTIAL_SECRET).catch((error) => failed('get', error));
  let { version } = secret;
  const keyring: Keyring = {
    keys: savedKeysIn(secret.read(KEYRING_KEY), cluster),
    enrolmentToken: secret.read(ENROLMENT_KEY)?.toString().trim(),
    async save(keys) {
      const value = Buffer.from(JSON.stringify(keys));
      version = await writeSecret(kube, CREDENTIAL_SECRET, KEYRING_KEY, value, version).catch((error) =>
        failed('patch', error),
      );
      keyring.keys = keys;
    },
  };
  return keyring;
}

const KEPT_TOKENS = 8;

const hashOf = (token: string): string => createHash('sha256').update(token).digest('hex');
const isRefusal = (error: unknown): error is StatusError => hasStatus(error, 401, 403);

/** Makes calls to the hub with a token that works: enrols, rotates, and finds its way back after a crash or a restore. */
export class Credentials {
  readonly #settings: AgentSettings;
  readonly #kube: KubeClient;
  readonly #transport: Transport;
  readonly #isStatic: boolean;
  #current: { token: string; since: number } | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(settings: AgentSettings, kube: KubeClient, transport: Transport) {
    this.#settings = settings;
    this.#kube = kube;
    this.#transport = transport;
    this.#isStatic = ![TOKEN_PREFIX.enrolment, TOKEN_PREFIX.enrolled].some((start) => settings.token.startsWith(start));
  }

  async call(call: HubCall): Promise<HttpReply> {
    if (this.#isStatic) return this.#transport(this.#settings.token, call);
    const token = await this.#workingToken();
    try {
      return await this.#transport(token, call);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return this.#transport(await this.#workingToken(token), call);
    }
  }

  rotateIfDue(): Promise<void> {
    return this.#inTurn(async () => {
      if (!this.#current || Date.now() - this.#current.since < this.#settings.rotateMs) return;
      const keyring = await openKeyring(this.#kube, this.#settings.cluster);
      const { token } = this.#current;
      // The trade may succeed and its reply be lost, so afterwards the keyring must be searched for the token that
      // works.
      this.#current = undefined;
      await this.#use(keyring, await this.#trade(keyring, token));
      log('info', 'Rotated the credential');
    });
  }

  /** The poll and the report share the keyring, and must not change it at the same time. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => undefined);
    return result;
  }

  #workingToken(refused?: string): Promise<string> {
    return this.#inTurn(async () => {
      if (this.#current && this.#current.token !== refused) return this.#current.token;
      this.#current = undefined;
      const { cluster, savedKeys } = this.#settings;
      return openKeyring(this.#kube, cluster).then(
        (keyring) => this.#search(keyring),
        (error) => {
          const [token] = savedKeysIn(savedKeys, cluster).tokens;
          if (!token || token === refused) throw error;
          return token;
        },
      );
    });
  }

  async #search(keyring: Keyring): Promise<string> {
    const { next, tokens } = keyring.keys;
    // A token of a deleted cluster does not end the search, since a new manifest may have brought one that works.
    let deletion: HttpReply | undefined;
    for (const token of new Set([next?.token, ...tokens, keyring.enrolmentToken, this.#settings.token])) {
      if (!token) continue;
      try {
        if (token.startsWith(TOKEN_PREFIX.enrolment)) {
          const credential = await this.#use(keyring, await this.#trade(keyring, token));
          log('info', 'Enrolled with the hub');
          return credential;
        }
        await this.#transport(token, { method: 'GET', path: 'bundle' });
        return await this.#use(keyring, token);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        if (objectAt(error.reply.body, 'deletion')) deletion ??= error.reply;
      }
    }
    if (deletion) {
      const message =
        "The hub accepts none of this agent's tokens, and one was of a cluster that is deleted. Apply a new agent manifest.";
      throw new StatusError(message, deletion);
    }
    throw new Error(
      "The hub accepts none of this agent's tokens: they are revoked, used or expired. Apply a new agent manifest.",
    );
  }

  async #trade(keyring: Keyring, presented: string): Promise<string> {
    const replaces = hashOf(presented);
    let { next } = keyring.keys;
    // A retry offers the same token again, in case the first offer is still on its way.
    if (next?.replaces !== replaces) {
      next = { token: TOKEN_PREFIX.enrolled + randomBytes(32).toString('base64url'), replaces };
      await keyring.save({ ...keyring.keys, next });
    }
    await this.#transport(presented, { method: 'POST', path: 'credential', body: { tokenHash: hashOf(next.token) } });
    return next.token;
  }

  async #use(keyring: Keyring, token: string): Promise<string> {
    const { cluster, tokens } = keyring.keys;
    if (tokens[0] !== token) {
      const kept = [...new Set([token, ...tokens])].slice(0, KEPT_TOKENS);
      await keyring.save({ cluster, tokens: kept, since: Date.now() });
    }
    this.#current = { token, since: keyring.keys.since };
    return token;
  }
}
