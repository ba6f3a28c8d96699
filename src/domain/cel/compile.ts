// CEL, the expression language of CRDs' validation rules and of policies. cel-js parses and evaluates it. This folder
// adds Kubernetes' functions, and charges every step to a budget, since an expression comes from a user.
import { type ASTNode, Environment } from '@marcbachmann/cel-js';
import { CannotRun, CelBudget } from './budget.ts';
import { addKubernetesLibrary, equal, includes, REPLACED, REPLACEMENT_PREFIX } from './library.ts';

const MAX_LENGTH = 8192;
const LIMITS = { maxAstNodes: 2000, maxDepth: 64 };
/** A call may parse an address or look up a time zone, and an error takes a stack trace. */
const COST = { call: 20, timeZone: 5000, error: 500 };
/** How Kubernetes spells a field whose name is no identifier. A reserved word stands between the underscores itself. */
const ESCAPES: Record<string, string> = { underscores: '__', dot: '.', dash: '-', slash: '/' };

/** The expression failed on these values, as on a missing key. The message may quote one of them. */
export class EvaluationFailed extends Error {}

export interface Expression {
  /** The variables that the expression names. */
  reads: ReadonlySet<string>;
  /** Takes values made by `celValue`. Throws `EvaluationFailed`, or `CannotRun` once the budget is spent. */
  evaluate(variables: Record<string, unknown>, budget?: CelBudget): unknown;
}

/** What cel-js hands to a macro. It evaluates every node through `run`, and so that is where steps are counted. */
interface Evaluator {
  run(node: ASTNode, scope: unknown): unknown;
  tryEval(node: ASTNode, scope: unknown): unknown;
}

// Evaluation is synchronous, so only one budget is in use at a time.
let budget = new CelBudget();
/** The nodes whose whole value a function or operator reads. Each costs its value's length, raised to this power. */
const operands = new WeakMap<ASTNode, number>();
const environments = new Map<string, Environment>();

function meter(evaluator: Evaluator): void {
  const plain = evaluator.run.bind(evaluator);
  const run = (node: ASTNode, scope: unknown): unknown => {
    if (node.op === '==' || node.op === '!=') {
      return equal(run(node.args[0], scope), run(node.args[1], scope), budget) === (node.op === '==');
    }
    if (node.op === 'in') {
      const [wanted, within] = [run(node.args[0], scope), run(node.args[1], scope)];
      if (Array.isArray(within)) return includes(within, wanted, budget);
      if (typeof within !== 'object' || !within) throw new Error('"in" needs a list or a map');
      return within instanceof Map ? within.has(wanted) : Object.hasOwn(within, String(wanted));
    }
    const isCall = node.op === 'call' || node.op === 'rcall';
    const zoned = node.op === 'rcall' && node.args[0].startsWith('get') && node.args[2].length > 0;
    budget.spend(zoned ? COST.timeZone : isCall ? COST.call : 1);
    const value = plain(node, scope) as { length?: unknown; size?: unknown } | null;
    const power = operands.get(node);
    const length = power && (value?.length ?? value?.size);
    if (power && typeof length === 'number') budget.spend(length ** power / 10);
    return value;
  };
  evaluator.run = run;
  // `||`, `&&`, `all` and `exists` go on after an error. They must not go on after the budget has run out.
  evaluator.tryEval = (node, scope) => {
    try {
      return run(node, scope);
    } catch (error) {
      if (error instanceof CannotRun) throw error;
      budget.spend(COST.error);
      return error;
    }
  };
}

/** Built at first use, which keeps it out of a Worker's start. */
function environmentWith(variables: readonly string[]): Environment {
  const known = environments.get(variables.join());
  if (known) return known;
  const made = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false, limits: LIMITS });
  for (const name of variables) made.registerVariable(name, 'dyn');
  addKubernetesLibrary(made, () => budget);
  made.registerFunction('startMeter(ast): dyn', () => ({ typeCheck: typeOfMacro, evaluate: meter }));
  made.evaluate('startMeter(0)');
  environments.set(variables.join(), made);
  return made;
}

function typeOfMacro(checker: { getType(name: string): unknown }): unknown {
  return checker.getType('dyn');
}

/** Points calls at the bounded functions, marks the operands to charge for, and collects the names that are read. */
function prepare(node: ASTNode, names: Set<string>): void {
  if (node.op === 'value') return;
  if (node.op === 'id') return void names.add(node.args);
  if (node.op === '.' || node.op === '.?') {
    node.args[1] = node.args[1].replace(/__([a-z]+)__/g, (_, word: string) => ESCAPES[word] ?? word);
  }
  const called = node.op === 'call' || node.op === 'rcall' ? node.args : undefined;
  if (called?.[0] === 'startMeter') throw new Error('there is no function startMeter');
  if (called && REPLACED.includes(called[0])) called[0] = REPLACEMENT_PREFIX + called[0];
  const readsThrough = called || ['+', '<', '<=', '>', '>='].includes(node.op);
  for (const child of [node.args].flat(3)) {
    if (typeof child === 'string') continue;
    // cel-js reads a duration with a pattern that backtracks.
    if (readsThrough) operands.set(child, called?.[0] === 'duration' ? 3 : 1);
    prepare(child, names);
  }
}

function summaryOf(error: unknown): string {
  const { summary, message } = error as Error & { summary?: string };
  return (summary ?? message).replace(REPLACEMENT_PREFIX, '');
}

/** Compiles CEL with Kubernetes' functions. Throws `CannotRun` for bad syntax, an unknown name or too large a text. */
export function compileCel(source: string, variables: readonly string[]): Expression {
  if (source.length > MAX_LENGTH) throw new CannotRun(`it is longer than ${MAX_LENGTH} characters`);
  const names = new Set<string>();
  let parsed: ReturnType<Environment['parse']>;
  try {
    const environment = environmentWith(variables);
    environment.parse(source);
    // cel-js evaluates the outermost node without `run`, so the source is wrapped to have all of it counted.
    parsed = environment.parse(`dyn(${source}\n)`);
    prepare(parsed.ast, names);
    const { error } = parsed.check();
    if (error) throw error;
  } catch (error) {
    throw new CannotRun(summaryOf(error));
  }
  return {
    reads: new Set(variables.filter((name) => names.has(name))),
    evaluate(values, given = new CelBudget()) {
      budget = given;
      try {
        return parsed(values);
      } catch (error) {
        if (error instanceof CannotRun) throw error;
        budget.spend(COST.error);
        throw new EvaluationFailed(summaryOf(error));
      }
    },
  };
}
