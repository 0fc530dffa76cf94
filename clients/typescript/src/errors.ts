// What can go wrong, by type. docs/errors.md explains each code.

export type Code =
  | "bad_request"
  | "bad_token"
  | "bad_key"
  | "key_required"
  | "fence_required"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "in_flight"
  | "task_held"
  | "task_finished"
  | "conflict"
  | "response_gone"
  | "stale_token"
  | "lease_ended"
  | "no_claim"
  | "fence_mismatch"
  | "body_too_large"
  | "key_reused"
  | "key_other_credential"
  | "maybe_done"
  | "step_limit"
  | "token_required"
  | "headers_too_large"
  | "upstream_unreachable"
  | "fence_draining"
  | "ledger_unavailable"
  | "overloaded"
  | "outcome_unknown";

/** The members of a refusal's JSON. */
export interface Problem {
  code: Code;
  detail: string;
  status?: number;
  operation?: string;
  [member: string]: unknown;
}

/** A write that the task has made before, with the start of its request and of its answer. */
export interface EarlierWrite {
  id: string;
  state: string;
  method: string;
  path: string;
  status: number;
  created_at: string;
  request: string;
  response: string;
}

export class PicketError extends Error {
  override name = this.constructor.name;
}

/** The node's API has not answered. */
export class Unreachable extends PicketError {}

export class Refusal extends PicketError {
  readonly code: Code;
  /** The write that it is about. */
  readonly operation: string | undefined;

  constructor(
    readonly problem: Problem,
    /** Whether the same request can succeed later. */
    readonly shouldRetry = false,
  ) {
    super(`${problem.code}: ${problem.detail}`);
    this.code = problem.code;
    this.operation = problem.operation;
  }
}

/** The claim is over, or may be. Nothing more is sent under it. */
export class LeaseLost extends Refusal {}

/** The worker is shutting down, and gives its task back. */
export class Stopped extends LeaseLost {}

/** The task may have made this write already. Go on with `task.heard`. */
export class MaybeDone extends Refusal {
  readonly operations = (this.problem.operations ?? []) as EarlierWrite[];
}

/** The claim has no result of these writes, so its task cannot be completed. */
export class InDoubt extends Refusal {
  readonly ids = (this.problem.in_doubt ?? []) as string[];
}

/** The write may have happened. Never repeat it under a new key. */
export class OutcomeUnknown extends Refusal {}

/** The key belongs to another request, or to another credential. */
export class KeyReused extends Refusal {}

/** The write was made, and its answer is no longer kept. */
export class ResponseGone extends Refusal {}

/** The task has made all the writes that this step allows. */
export class StepLimit extends Refusal {}

const TYPES: Partial<Record<Code, typeof Refusal>> = {
  stale_token: LeaseLost,
  lease_ended: LeaseLost,
  no_claim: LeaseLost,
  maybe_done: MaybeDone,
  outcome_unknown: OutcomeUnknown,
  key_reused: KeyReused,
  key_other_credential: KeyReused,
  response_gone: ResponseGone,
  step_limit: StepLimit,
};

/** A refusal's, wherever its route has put them. S3's XML and an answer to HEAD have none. */
function membersOf(text: string): Partial<Problem> {
  let body;
  try {
    body = JSON.parse(text);
  } catch {
    return {};
  }
  if (body?.detail) return body;
  const graphql = body?.errors?.[0];
  if (!graphql?.extensions) return body?.error?.data ?? {}; // MCP
  return { ...graphql.extensions, detail: graphql.message.replace(/^\w+: /, "") };
}

/** Throws if the response is a refusal of picket's. An upstream's own error is returned. */
export async function check(response: Response): Promise<Response> {
  const code = response.headers.get("Picket-Error") as Code | null;
  if (code === null) return response;
  const text = await response.text();
  const problem: Problem = {
    detail: text,
    status: response.status,
    operation: response.headers.get("Picket-Operation") ?? undefined,
    ...membersOf(text),
    code, // a route may give the JSON another
  };
  const Type = problem.in_doubt ? InDoubt : (TYPES[code] ?? Refusal);
  throw new Type(problem, response.headers.get("X-Should-Retry") === "true");
}

/** @internal */
export const meansLoss = (code: string | null): code is Code => TYPES[code as Code] === LeaseLost;
