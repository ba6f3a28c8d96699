/** YAML costs far more to read than JSON. A `key: value` line is seven tokens. */
export const MAX_YAML_TOKENS = 100_000;

/** What is spent on YAML, over all the texts of one request. The limit holds for each count. */
export class Budget {
  readonly limit: number;
  tokens = 0;
  /** Counted after aliases are expanded. */
  values = 0;

  constructor(limit = MAX_YAML_TOKENS) {
    this.limit = limit;
  }
}
