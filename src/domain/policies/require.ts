// A company's own rules, in CEL over a cluster's effective document.

import { CannotRun, CelBudget } from '../cel/budget.ts';
import { compileCel, EvaluationFailed, type Expression } from '../cel/compile.ts';
import { celValue } from '../cel/library.ts';
import type { ClusterDocument, Labels } from '../cluster/document.ts';
import { redactDocument } from '../evaluation/redact.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import type { PolicySpec, Requirement } from '../model/policies.ts';
import { applies } from './policy.ts';

export interface PolicyRules extends PolicySpec {
  name: string;
  /** Its author may not see secrets, so its rules get the redacted document. They could otherwise test for a value. */
  seesNoSecrets?: boolean;
}

export interface Breach {
  requirement: Requirement;
  /** Set where the rule gave no answer. It never quotes the evaluator, whose message may hold a value. */
  fault?: string;
}

const MAX_COMPILED = 500;
const compiled = new Map<string, Expression>();

/** Throws `CannotRun`. */
export function compileRule(rule: string): Expression {
  if (compiled.size > MAX_COMPILED) compiled.clear();
  const expression = compiled.get(rule) ?? compileCel(rule, ['cluster']);
  compiled.set(rule, expression);
  return expression;
}

export function breachesOf(policy: PolicyRules, name: string, document: ClusterDocument): Breach[] {
  const cluster = celValue({ ...(policy.seesNoSecrets ? redactDocument(document, true) : document), name });
  const budget = new CelBudget();
  return (policy.require ?? []).flatMap((requirement) => {
    try {
      const holds = compileRule(requirement.rule).evaluate({ cluster }, budget);
      if (holds === true) return [];
      return { requirement, fault: holds === false ? undefined : 'gives neither true nor false' };
    } catch (error) {
      if (error instanceof CannotRun) return { requirement, fault: 'takes more work than the limit allows' };
      if (!(error instanceof EvaluationFailed)) throw error;
      return { requirement, fault: 'cannot be evaluated, as when a field is absent' };
    }
  });
}

export function breachFinding(policy: string, { requirement, fault }: Breach, isOld: boolean): Finding {
  const { name, rule, message = rule } = requirement;
  const cause = fault ? `. The rule ${fault}` : '';
  const text = `It ${isOld ? 'already breaks' : 'breaks'} rule ${name} of policy ${policy}: ${message.replace(/\.$/, '')}${cause}`;
  return fleetFinding(isOld ? 'policy-still-broken' : 'policy-require', '', text, `${policy}/${name}`);
}

export interface DocumentChange {
  name: string;
  after: ClusterDocument;
  /** Undefined for a new cluster. */
  before?: ClusterDocument;
  /** The labels of its newest and its served revision. A policy that selects either still binds this change. */
  formerLabels: readonly Labels[];
}

/** Checks a change against the policies' rules. A rule that the cluster already broke before gives only a warning. */
export function checkRequirements(
  policies: readonly PolicyRules[],
  { name, before, after, formerLabels }: DocumentChange,
): Findings {
  const findings: Findings = { errors: [], warnings: [] };
  for (const policy of policies) {
    if (!policy.require?.length || !applies(policy, [after.labels ?? {}, ...formerLabels])) continue;
    const breaches = breachesOf(policy, name, after);
    const wasBound = before && breaches.length > 0 && applies(policy, formerLabels);
    const old = wasBound ? breachesOf(policy, name, before) : [];
    for (const breach of breaches) {
      const isOld = old.some(({ requirement }) => requirement === breach.requirement);
      findings[isOld ? 'warnings' : 'errors'].push(breachFinding(policy.name, breach, isOld));
    }
  }
  return findings;
}
